package plan

import "github.com/beamcql/beamcql/internal/extension"

// PlainSecret returns the first stream, data source, operator or function, as in "data source users", whose password is written in the
// script. Only the process that compiled such a plan can run it.
func (p *Plan) PlainSecret() (owner string, found bool) {
	for _, op := range p.Operators {
		switch body := op.Body.(type) {
		case *Input:
			owner, found = "stream "+op.Stream, body.Source.HasPlainSecret()
		case *Output:
			owner, found = "stream "+op.Stream, body.Sink.HasPlainSecret()
		case *Lookup:
			owner, found = "data source "+body.Name, body.Source.HasPlainSecret()
			if body.Function != nil {
				owner, found = "function "+body.Name, extension.HasPlainSecret(body.Function.Properties)
			}
		case *UserOperator:
			owner, found = "operator "+body.Name, extension.HasPlainSecret(body.Use.Properties)
		default:
		}
		if config := op.format(); found || config != nil && extension.HasPlainSecret(config.Properties) {
			return owner, true
		}
	}
	for _, use := range p.Functions {
		if extension.HasPlainSecret(use.Properties) {
			return "function " + use.Name, true
		}
	}
	return "", false
}
