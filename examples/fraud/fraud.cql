CREATE INPUT STREAM payments (at TIMESTAMP, card STRING, lat DOUBLE, lon DOUBLE)
  SOURCE FileInput PROPERTIES (path = 'payments.csv', event.time = 'at');
CREATE OUTPUT STREAM suspects (at TIMESTAMP, card STRING, reason STRING) SINK ConsoleOutput;

-- The fourth payment within a minute, and each after it.
INSERT INTO suspects
SELECT at, card, concat(tostring(count(*)), ' payments in a minute')
FROM payments[RANGE 1 MINUTE] GROUP BY card HAVING count(*) > 3;

-- How far each payment is from the card's last.
INSERT INTO moves
SELECT at, card,
       distance_km(previous(1, lat), previous(1, lon), lat, lon) AS km,
       timestampdiff(MINUTE, previous(1, at), at) AS minutes
FROM payments[ROWS 2 PARTITION BY card];

-- An airliner covers 15 km in a minute, and a shop's position can be 50 km off.
INSERT INTO suspects
SELECT at, card, concat(tostring(tolong(km)), ' km in ', tostring(minutes), ' minutes')
FROM moves WHERE km > 50 + 15 * minutes;
