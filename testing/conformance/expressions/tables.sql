CREATE TABLE t (i INT, neg INT, z INT, imax INT, ni INT, big BIGINT, lmax BIGINT, tiny TINYINT, small SMALLINT, f FLOAT, x DOUBLE, xz DOUBLE,
  d DECIMAL(10, 2), d4 DECIMAL(12, 4), d38 DECIMAL(38, 18), b BOOLEAN, nb BOOLEAN, s STRING, u STRING, es STRING, ns STRING, num STRING, j STRING,
  dt DATE, tm TIME, ts0 TIMESTAMP(0), ts TIMESTAMP(3), ts6 TIMESTAMP(6), ts9 TIMESTAMP(9), gap TIMESTAMP(3), ltz TIMESTAMP_LTZ(3),
  arr ARRAY<INT>, strs ARRAY<STRING>, mp MAP<STRING, INT>, r ROW<id INT, name STRING>) WITH ('connector' = 'filesystem', 'path' = 'DIR/t.json', 'format' = 'json');
CREATE TABLE m (n INT, big BIGINT, x DOUBLE, f FLOAT, d DECIMAL(10, 2), s STRING, b BOOLEAN, ts TIMESTAMP(3), ni INT) WITH ('connector' = 'filesystem', 'path' = 'DIR/m.json', 'format' = 'json');
