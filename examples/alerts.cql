-- Readings that are 2 degrees or more above their room's mean of the last 30 minutes,
-- with the rise since the reading before. Run it from the root of the checkout.
CREATE INPUT STREAM readings (time TIMESTAMP, room STRING, celsius DECIMAL(4,1))
  SOURCE FileInput PROPERTIES (path = 'examples/readings.csv', event.time = 'time');

SELECT totime(time) AS at, room, celsius,
       round(avg(celsius), 1) AS mean, celsius - previous(1, celsius) AS rise
FROM readings(celsius IS NOT NULL)[RANGE 30 MINUTES SLIDE PARTITION BY room]
GROUP BY room
HAVING celsius >= mean + 2;
