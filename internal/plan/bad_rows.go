package plan

import "slices"

// SettingsOf returns the settings as they hold for one operator. An input whose format ignores errors skips its own
// bad rows, whatever on.error says.
func (p *Plan) SettingsOf(op *Operator) Settings {
	settings := p.Settings
	if input, ok := op.Body.(*Input); ok && input.Format.IgnoreErrors {
		settings.SkipBadRows = true
	}
	return settings
}

// SkipsBadRows reports whether any operator or data source does.
func (p *Plan) SkipsBadRows() bool {
	return p.Settings.SkipBadRows || slices.ContainsFunc(p.Operators, func(op *Operator) bool {
		format := op.format()
		return format != nil && format.IgnoreErrors
	})
}
