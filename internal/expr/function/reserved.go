package function

import (
	"errors"
	"slices"
	"strings"
)

// reserved are the built-in functions and aggregates of the first release. The list never grows:
// a program that has registered the name of a later built-in must keep working, and its function then wins.
var reserved = strings.Fields(`
	% abs approx_count_distinct array_agg avg cardinality ceil ceiling cel char_length character_length coalesce concat count
	currenttimemillis date_format date_trunc dateadd datediff datesub day dayofmonth ends_with endswith exp extract first_value floor
	from_unixtime greatest hour if ifnull json_value last_value least length listagg ln log10 lower lpad ltrim max max_by md5 median
	min min_by minute mod month nullif percentile position pow power previous regexp_extract regexp_replace replace round rowtime
	rpad rtrim second sha256 sign split split_index sqrt starts_with startswith stddev stddev_pop stddev_samp strlength substr
	substring sum timestampdiff to_timestamp to_timestamp_ltz toboolean todate todecimal todouble tofloat toint tolong tostring
	totime totimestamp trim unix_timestamp upper var_pop var_samp variance weekofyear window_end window_start year ||`)

// CheckFree returns an error if a name is reserved, so that users cannot register it.
func CheckFree(name string) error {
	if slices.Contains(reserved, strings.ToLower(name)) {
		return errors.New("a built-in function has that name")
	}
	return nil
}
