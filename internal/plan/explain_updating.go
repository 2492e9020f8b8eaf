package plan

import "fmt"

func forEach(keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	return " for each " + List(keys)
}

func (t *TopN) String() string {
	rows, order := "all rows", List(sortKeyNames(t.OrderBy))
	if t.Limit >= 0 {
		rows = fmt.Sprintf("the rows up to %s %d", t.Numbering, t.Limit)
	}
	switch {
	case order != "":
	case t.Newest:
		order = "arrival, newest first"
	default:
		order = "arrival"
	}
	return rows + forEach(t.PartitionBy) + ", by " + order
}

func (d *Deduplicate) String() string {
	if d.KeepFirst {
		return "the first row" + forEach(d.Key)
	}
	return "the last row" + forEach(d.Key)
}

func (s *Settle) String() string {
	if len(s.OrderBy) == 0 {
		return "the final rows"
	}
	return "the final rows, sorted by " + List(sortKeyNames(s.OrderBy))
}

func (d *description) topN(t *TopN, op *Operator) {
	d.say("keeps", "%s", t)
	if op.Schema.Index(t.Number) >= 0 {
		d.say("sets", "%s = %s()", t.Number, t.Numbering)
	}
}

func (d *description) deduplicate(body *Deduplicate) {
	d.say("keeps", "%s", body)
	if body.ToUpserts {
		d.say("emits", "upserts and deletes")
	}
}

func (d *description) changes(c *Changes) {
	if c.Text {
		d.say("emits", "each change as a line of text")
	} else {
		d.say("emits", "each change as a row, after its kind")
	}
}

// updatingState says how the settings bear on an operator.
func (d *description) updatingState(body Body, updates bool, s Settings) {
	if !HoldsTable(body) {
		return
	}
	if _, joins := body.(*Join); s.MiniBatch > 0 && updates && !joins {
		d.say("folds", "the changes to a key in each %s", milliseconds(s.MiniBatch))
	}
	if a, aggregates := body.(*Aggregate); s.StateTTL > 0 && (!aggregates || len(a.GroupBy) > 0) {
		d.say("forgets", "in a live job, what has not changed for %s", milliseconds(s.StateTTL))
	}
}
