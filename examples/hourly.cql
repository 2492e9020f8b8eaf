-- Each room's temperatures, hour by hour. Run it from the root of the checkout.
CREATE INPUT STREAM readings (time TIMESTAMP, room STRING, celsius DOUBLE)
  SOURCE FileInput PROPERTIES (path = 'examples/readings.csv', event.time = 'time');

SELECT date_format(window_start(), 'HH:mm') AS hour, room,
       count(celsius) AS readings, round(avg(celsius), 1) AS mean, max(celsius) AS peak
FROM readings(room <> 'cellar')[RANGE 1 HOUR BATCH]
GROUP BY room;
