package planfile

import (
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/internal/plan"
)

// Printer returns the function that shows plans in one of explain's formats.
func Printer(format string) (func([]*plan.Plan) (string, error), error) {
	switch format {
	case "text":
		return func(plans []*plan.Plan) (string, error) { return Each(plans, asText) }, nil
	case "json":
		return func(plans []*plan.Plan) (string, error) { return Each(plans, asJSON) }, nil
	case "dot":
		return func(plans []*plan.Plan) (string, error) { return plan.DOT(plans), nil }, nil
	case "mermaid":
		return func(plans []*plan.Plan) (string, error) { return plan.Mermaid(plans), nil }, nil
	}
	return nil, fmt.Errorf("there is no format %q: use text, json, dot or mermaid", format)
}

// Each shows plans one after another, with an empty line between them.
func Each(plans []*plan.Plan, show func(*plan.Plan) (string, error)) (string, error) {
	texts := make([]string, len(plans))
	for i, p := range plans {
		var err error
		if texts[i], err = show(p); err != nil {
			return "", err
		}
	}
	return strings.Join(texts, "\n"), nil
}

func asText(p *plan.Plan) (string, error) { return p.String(), nil }

func asJSON(p *plan.Plan) (string, error) {
	text, err := Encode(p)
	if err != nil {
		return "", fmt.Errorf("cannot write application %s as JSON: %w", p.Name, err)
	}
	return string(text), nil
}
