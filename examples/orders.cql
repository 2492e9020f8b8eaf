-- Pairs each order with its payment, if that comes within ten minutes.
CREATE INPUT STREAM orders (time TIMESTAMP, id INT, due INT) SOURCE FileInput PROPERTIES (path = 'examples/orders.csv', event.time = 'time');
CREATE INPUT STREAM payments (time TIMESTAMP, ref INT, paid INT) SOURCE FileInput PROPERTIES (path = 'examples/payments.csv', event.time = 'time');
CREATE OUTPUT STREAM settled (id INT) SINK ConsoleOutput;
CREATE OUTPUT STREAM short (id INT, owed INT) SINK ConsoleOutput;

FROM (SELECT id, due - paid AS owed FROM orders[RANGE 10 MINUTES SLIDE] JOIN payments[RANGE 10 MINUTES SLIDE] ON id = ref)
INSERT INTO settled SELECT id WHERE owed <= 0
INSERT INTO short SELECT id, owed WHERE owed > 0;
