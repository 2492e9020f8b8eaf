package plan

import (
	"encoding/xml"
	"html"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/types"
)

// awkward is text that a picture's language could take for its own.
var awkward = []string{
	`"quoted" \ \" \l \N \G \\`, `ends in \`, "<b>bold</b> <br> <script>x</script>", "&lt; &amp; &#35; & #35; #quot;", "`code` **bold** _it_ __x__ ~~gone~~",
	"[a](b) ![c](d) {e} |f| (g)]", "%% comment %%{init: {}}%%", "a --> b; end", "style a0_0 fill:#f00;", "classDef x color:#fff;", "direction LR",
	"fa:fa-user $$x^2$$", "# heading", "1. item", "- item", "http://example.invalid www.example.invalid a@example.invalid", "größe 温度 🙂",
	strings.Repeat("long", 5000),
}

// showing returns a plan that has text in each place where a script's own words appear.
func showing(text string) []*Plan {
	return []*Plan{{
		Name: text,
		Operators: []*Operator{
			{Label: Label{ID: 0, Statement: text}, Body: &Pipe{}},
			{Label: Label{ID: 1}, Body: &Filter{Condition: Expr{CEL: text}}},
		},
		Transitions: []Transition{{From: 0, To: 1, Stream: text}},
	}}
}

const places = 4 // in showing

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

func TestGraphvizShowsTextAsItIs(t *testing.T) {
	if _, err := exec.LookPath("dot"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("Graphviz's dot is not installed")
	}
	cases := map[string]string{"two\nlines\r\x00\u2028": `two\nlines\r\x00\u2028`}
	for _, text := range awkward {
		cases[text] = text
	}
	for text, want := range cases {
		var stderr strings.Builder
		dot := exec.CommandContext(t.Context(), "dot", "-Tsvg")
		dot.Stdin, dot.Stderr = strings.NewReader(DOT(showing(text))), &stderr
		svg, err := dot.Output()
		if err != nil || strings.Contains(stderr.String(), "Warning") {
			t.Errorf("%.80q: %v %s", text, err, &stderr)
			continue
		}
		var picture struct {
			Lines []string `xml:"g>g>text"`
		}
		if err := xml.Unmarshal(svg, &picture); err != nil {
			t.Fatal(err)
		}
		if shown := withoutSpaces(strings.Join(picture.Lines, "")); strings.Count(shown, withoutSpaces(want)) != places {
			t.Errorf("%.80q is shown as %.400s", text, shown)
		}
	}
}

func TestPicturesOfAJoin(t *testing.T) {
	side := Side{Distribution: Distribution{Keyed: true, Reason: "no keys"}}
	plans := []*Plan{{
		Operators: []*Operator{
			{Label: Label{ID: 0}, Body: &Pipe{}}, {Label: Label{ID: 1}, Body: &Pipe{}}, {Label: Label{ID: 2}, Body: &Join{Sides: []Side{side, side}}},
		},
		Transitions: []Transition{{From: 1, To: 2}, {From: 0, To: 2}},
	}}
	sides := regexp.MustCompile(`a0_1 -.*"left.*\n *a0_0 -.*"right`)
	for _, picture := range []string{DOT(plans), Mermaid(plans)} {
		if strings.Count(picture, "no keys") != 1 || !sides.MatchString(picture) {
			t.Errorf("want each side named, and the reason once:\n%s", picture)
		}
	}
}

func TestJoinExplainsOnlyTheColumnsThatItAdds(t *testing.T) {
	own := []string{Change, Pair, Emission}
	for _, added := range own {
		join := &Operator{Body: &Join{Sides: []Side{{}, {}}}}
		join.Schema = types.Schema{{Name: added, Type: types.Type{Kind: types.Long}}}
		text := (&Plan{Operators: []*Operator{join}}).String()
		for _, name := range own {
			if strings.Contains(text, name+": ") != (name == added) {
				t.Errorf("with %s alone:\n%s", added, text)
			}
		}
	}
}

func TestMermaidLabelsHoldNoMarkup(t *testing.T) {
	const label = `"((?:[\pL\pN\pS (),.=+/'?!:_-]|#\d+;|<br>)*)"`
	statement := regexp.MustCompile(`^ *(?:---|config: .*|flowchart TB|direction TB|end|subgraph a0 \[` + label + `\]|a0_\d\[` + label + `\]|a0_0 -->\|` + label + `\| a0_1)$`)
	markup := regexp.MustCompile("[<>$`~^|]|\\b_|_\\b|direction |:[^ \\d]")
	entity := regexp.MustCompile(`#\d+;`)
	for _, text := range awkward {
		var shown string
		for line := range strings.Lines(Mermaid(showing(text))) {
			match := statement.FindStringSubmatch(strings.TrimSuffix(line, "\n"))
			if match == nil {
				t.Fatalf("%.80q gives the line %.200q", text, line)
			}
			written := strings.ReplaceAll(strings.Join(match[1:], ""), "<br>", "")
			if found := markup.FindString(written); found != "" {
				t.Errorf("%.80q leaves %q in %.200q", text, found, line)
			}
			shown += html.UnescapeString(entity.ReplaceAllString(written, "&$0"))
		}
		if strings.Count(shown, text) != places {
			t.Errorf("%.80q is shown as %.400s", text, shown)
		}
	}
}
