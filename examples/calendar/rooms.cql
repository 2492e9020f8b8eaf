CREATE INPUT STREAM meetings (starts TIMESTAMP, ends TIMESTAMP, location STRING, status STRING)
  SOURCE CalendarInput PROPERTIES (path = 'rooms.ics');

SELECT date_format(window_start(), 'yyyy-MM-dd') AS day, location AS room,
       count(*) AS meetings, sum(timestampdiff(MINUTE, starts, ends)) AS minutes
FROM meetings(location IS NOT NULL AND status <> 'CANCELLED')[RANGE 1 DAY BATCH]
GROUP BY location;
