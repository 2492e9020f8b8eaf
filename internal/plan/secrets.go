package plan

// PlainSecret returns the first stream or data source, as in "data source users", whose password is written in the
// script. Only the process that compiled such a plan can run it.
func (p *Plan) PlainSecret() (owner string, found bool) {
	for _, op := range p.Operators {
		switch body := op.Body.(type) {
		case *Input:
			owner, found = "stream "+op.Stream, body.Source.Kafka.Password.Plain()
		case *Output:
			owner, found = "stream "+op.Stream, body.Sink.Kafka.Password.Plain() || body.Sink.Database.HasPlainPassword()
		case *Lookup:
			owner, found = "data source "+body.Name, body.Source.Database.HasPlainPassword()
		}
		if found {
			return owner, true
		}
	}
	return "", false
}
