package conformance

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// A production says how to write a value of one sort. In a form, {sort} stands for a random value of that sort.
type production struct{ leaves, forms string }

// grammar writes typed expressions over expressions/tables.sql. The items of a list stand between semicolons.
// It keeps clear of the differences that docs/flink-sql.md lists: its integers do not overflow, it divides no exact
// number by zero, and it casts with TRY_CAST where a cast can fail.
var grammar = map[string]production{
	"int": {
		"i; neg; z; ni; 1; 2; 3; -4; 10; r.id",
		`{int} + {int}; {int} - {int}; {int} * {small}; {int} / NULLIF({int}, 0); MOD({int}, NULLIF({int}, 0)); ABS({int}); SIGN({int});
		CHAR_LENGTH({text}); POSITION({text} IN {text}); COALESCE({int}, {int}); GREATEST({int}, {int}); CASE WHEN {bool} THEN {int} ELSE {int} END;
		TRY_CAST({text} AS INT); CARDINALITY({array}); ARRAY_POSITION({array}, {small}); ROUND({int}, -1); CAST({bool} AS INT);
		TIMESTAMPDIFF({unit}, {stamp}, {stamp}); REGEXP_INSTR({text}, {regexp}); ARRAY_MAX({array})`,
	},
	"small": {"1; 2; 3; 5; -1; -2; 0", ""},
	"long": {
		"big; 5000000000; CAST(neg AS BIGINT)",
		"{long} + {int}; {long} / NULLIF({int}, 0); EXTRACT({part} FROM {stamp}); EXTRACT({datepart} FROM {date}); DAYOFWEEK({date}); HOUR({instant})",
	},
	"decimal": {
		"d; d4; d38; 0.1; 0.29; 1.005; -2.50; 100.0; 0.001; 12345.678",
		`{decimal} + {decimal}; {decimal} - {exact}; {decimal} * {exact}; {exact} * {decimal}; {decimal} / NULLIF({exact}, 0);
		{exact} / NULLIF({decimal}, 0); ROUND({decimal}, {small}); ROUND({decimal}); TRUNCATE({decimal}, 1); FLOOR({decimal}); CEIL({decimal});
		ABS({decimal}); COALESCE({decimal}, {exact}); CASE WHEN {bool} THEN {exact} ELSE {decimal} END; LEAST({decimal}, {decimal});
		CAST({exact} AS DECIMAL(18, 3)); CAST({decimal} AS DECIMAL(6, 1)); TRY_CAST(CAST({exact} AS STRING) AS DECIMAL(10, 2))`,
	},
	"exact": {"i; neg; tiny; small; big; d; d4; 3; 0.7", "{int}; {long}; {decimal}"},
	"double": {
		"x; 1e-4; 3.3e0; -7.25e0; CAST(f AS DOUBLE)",
		`{double} + {double}; {double} * {exact}; {exact} - {double}; {double} / {double}; SQRT({double}); LN({double}); EXP({small} * x);
		POWER({double}, {small}); SIN({double}); COS({double}); LOG10({exact}); ABS({double}); FLOOR({double}); CAST({exact} AS DOUBLE);
		COALESCE({double}, {decimal}); TRY_CAST({text} AS DOUBLE)`,
	},
	"text": {
		`s; es; ns; num; r.name; ' a b '; 'a,b,,c'; '12.50'; '-7'; 'C:\new'; '[x]_%'; 'né'`,
		`{text} || {text}; CONCAT_WS('-', {text}, {text}); UPPER({text}); LOWER({text}); TRIM({text}); LTRIM({text}); RTRIM({text});
		SUBSTRING({text}, {int}); SUBSTRING({text}, {int}, {int}); LEFT({text}, {int}); RIGHT({text}, {int}); LPAD({text}, {small} + 4, '*-');
		REPLACE({text}, 'l', {text}); REPEAT({text}, {small}); SPLIT_INDEX({text}, ',', {small}); REGEXP_EXTRACT({text}, {regexp});
		REGEXP_REPLACE({text}, {regexp}, '#'); CAST({any} AS STRING); CAST({any} AS VARCHAR(5)); DATE_FORMAT({stamp}, {pattern});
		DATE_FORMAT({instant}, {pattern}); NULLIF({text}, {text}); COALESCE({text}, {text}); JSON_VALUE(j, {path}); JSON_QUERY(j, {path});
		JSON_OBJECT('a' VALUE {int}, 'b' VALUE {text}); JSON_ARRAY({bool}, {stamp}, {decimal}); TO_BASE64({text}); REVERSE({text})`,
	},
	"bool": {
		"b; nb; FALSE",
		`{exact} < {exact}; {exact} = {decimal}; {double} >= {exact}; {text} <= {text}; {text} LIKE {like}; {stamp} > {stamp}; {instant} <= {stamp};
		{date} <> {date}; {bool} AND {bool}; {bool} OR {bool}; NOT {bool}; {any} IS NULL; {int} BETWEEN {int} AND {int}; {int} IN (1, 7, {int});
		{exact} IS DISTINCT FROM {exact}; REGEXP({text}, {regexp}); JSON_EXISTS(j, {path}); {text} IS JSON; ARRAY_CONTAINS({array}, {int});
		TRY_CAST({text} AS BOOLEAN); {bool} IS NOT FALSE`,
	},
	"date": {
		"dt; DATE '1969-12-31'; DATE '2021-01-31'",
		"{date} + INTERVAL '1' MONTH; {date} - INTERVAL '45' DAY; CAST({stamp} AS DATE); CAST({instant} AS DATE); FLOOR({date} TO {period}); TIMESTAMPADD(DAY, {int}, {date})",
	},
	"stamp": {
		"ts0; ts; ts6; ts9; gap; TIMESTAMP '2023-12-31 23:59:59.5'",
		`{stamp} + INTERVAL '1' DAY; {stamp} - INTERVAL '90' MINUTE; {stamp} + INTERVAL '13' MONTH; FLOOR({stamp} TO {period}); CEIL({stamp} TO HOUR);
		CAST({stamp} AS TIMESTAMP(4)); CAST({instant} AS TIMESTAMP(3)); CAST({date} AS TIMESTAMP(0)); COALESCE({stamp}, {stamp});
		TIMESTAMPADD(HOUR, {small}, {stamp}); TO_TIMESTAMP(CAST({stamp} AS STRING))`,
	},
	"instant": {
		"ltz; TO_TIMESTAMP_LTZ(big, 3); TO_TIMESTAMP_LTZ(1730613600, 0)",
		"{instant} + INTERVAL '1' DAY; {instant} - INTERVAL '20' HOUR; CAST({stamp} AS TIMESTAMP_LTZ(6)); FLOOR({instant} TO HOUR)",
	},
	"array": {
		"arr; ARRAY[2, 7]",
		"ARRAY[{int}, {int}]; ARRAY_DISTINCT({array}); ARRAY_REMOVE({array}, 3); ARRAY_SORT({array}, FALSE); ARRAY_SLICE({array}, {small}, {small}); ARRAY_UNION({array}, {array})",
	},
	"any":       {"i; d; x; s; b; dt; ts6; ltz; arr", "{int}; {long}; {decimal}; {decimal}; {double}; {text}; {text}; {bool}; {date}; {stamp}; {instant}; {array}"},
	"aggregate": {"", "SUM({summed}); AVG({summed}); MIN({summed}); SUM({summed}) / COUNT(*); 100.0 * SUM({summed}) / SUM(ABS(n)); AVG(DISTINCT {summed})"},
	"summed":    {"n; big; d; d * n; n * 0.15; d / 3; COALESCE(d, 0); CAST(d AS DECIMAL(20, 8))", ""},
	"unit":      {"MINUTE; HOUR; DAY; MONTH", ""},
	"period":    {"WEEK; MONTH; QUARTER; YEAR", ""},
	"datepart":  {"YEAR; QUARTER; WEEK; DOY; DOW; DAY", ""},
	"part":      {"YEAR; MONTH; DAY; HOUR; MINUTE; SECOND; EPOCH; MILLISECOND", ""},
	"pattern":   {"'yyyy-MM-dd HH:mm:ss.SSSSSS'; 'EEE, d MMM yy'; 'YYYY-ww'; 'h:mm a'; 'D[ HH]'", ""},
	"like":      {`'%l%'; '_2%'; '[x]%'; 'C:\%'; '%'; 'H_llo W%d'`, ""},
	"regexp":    {`'\d+'; '[a-z]{2}'; '^\s*\w'; '\p{Upper}'; '[^,]+$'`, ""},
	"path":      {`'$.a'; '$.b.c'; '$.b.c[1]'; '$.h[*].k'; 'lax $.none'; '$.f'; '$..d'`, ""},
}

var placeholder = regexp.MustCompile(`\{[a-z]+\}`)

func randomQuestion(random *rand.Rand) string {
	switch random.IntN(20) {
	case 0:
		return "/* agg */ " + randomValue(random, "aggregate", 1)
	case 1, 2, 3, 4:
		return "/* zone=America/New_York */ " + randomValue(random, "any", 2+random.IntN(3))
	}
	return randomValue(random, "any", 2+random.IntN(3))
}

// randomValue returns an expression of a sort that is at most so many forms deep.
func randomValue(random *rand.Rand, sort string, depth int) string {
	pick := func(list string) string {
		items := strings.Split(list, ";")
		return strings.TrimSpace(items[random.IntN(len(items))])
	}
	p := grammar[sort]
	if depth == 0 || p.forms == "" {
		return pick(p.leaves)
	}
	return "(" + placeholder.ReplaceAllStringFunc(pick(p.forms), func(name string) string {
		return randomValue(random, strings.Trim(name, "{}"), depth-1)
	}) + ")"
}
