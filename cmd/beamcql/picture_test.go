package main

import (
	"encoding/xml"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

// shapes returns the name and the words of each box and arrow, which unlike their places are the same in any Graphviz.
func shapes(t *testing.T, svg []byte) (all []string) {
	var picture struct {
		Shapes []struct {
			Name  string   `xml:"title"`
			Lines []string `xml:"text"`
		} `xml:"g>g"`
	}
	if err := xml.Unmarshal(svg, &picture); err != nil {
		t.Fatal(err)
	}
	for _, shape := range picture.Shapes {
		all = append(all, shape.Name+" "+strings.Join(strings.Fields(strings.Join(shape.Lines, " ")), " "))
	}
	return slices.Sorted(slices.Values(all))
}

func TestPictureInReadme(t *testing.T) {
	const example, committed = "examples/orders.cql", "docs/orders.svg"
	if _, err := exec.LookPath("dot"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("Graphviz's dot is not installed")
	}
	t.Chdir("../..")
	text, err := os.ReadFile(example)
	if err != nil {
		t.Fatal(err)
	}
	script, err := sdk.Compile(example, string(text), cql.Options{})
	if err != nil {
		t.Fatal(err)
	}
	graph, err := script.Explain(sdk.ExplainOptions{Format: "dot"})
	if err != nil {
		t.Fatal(err)
	}
	dot := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	dot.Stdin = strings.NewReader(graph)
	svg, err := dot.Output()
	if err == nil && *update {
		err = os.WriteFile(committed, svg, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	shown, err := os.ReadFile(committed)
	if err != nil {
		t.Fatal(err)
	}
	if got := shapes(t, svg); len(got) == 0 || !slices.Equal(got, shapes(t, shown)) {
		t.Errorf("%s does not show the plan of %s; run with -update", committed, example)
	}
}
