ADD FILE 'networks.json';
CREATE DATASOURCE networks SOURCE Networks PROPERTIES (file = 'networks.json');
CREATE INPUT STREAM flows (at TIMESTAMP, address STRING, megabytes LONG)
  SOURCE FileInput PROPERTIES (path = 'flows.csv', event.time = 'at');

INSERT INTO located
SELECT coalesce(n.site, 'unknown') AS site, megabytes
FROM flows f LEFT JOIN DATASOURCE networks[SCHEMA (site STRING), QUERY (f.address)] n;

SELECT date_format(window_start(), 'HH:mm') AS period, site, sum(megabytes) AS megabytes
FROM located[RANGE 5 MINUTES BATCH]
GROUP BY site ORDER BY megabytes DESC;
