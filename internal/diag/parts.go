package diag

import (
	"sort"
	"strings"
)

// Part is a part of a script that was entered by itself, such as one statement in a shell.
type Part struct {
	File string
	Line int // of its start
	Text string
}

// origin maps the lines of a joined script, from one of them on, to the file and lines of a Part.
type origin struct {
	from int
	file string
	line int
}

// Join concatenates one or more parts into a script. Its Reporter gives each position as that in the part.
func Join(parts []Part) (string, *Reporter) {
	var src strings.Builder
	starts := make([]int, len(parts))
	for i, part := range parts {
		if i > 0 {
			src.WriteString("\n;\n")
		}
		starts[i] = src.Len()
		src.WriteString(part.Text)
	}
	r := NewReporter(parts[len(parts)-1].File, src.String())
	for i, part := range parts {
		r.origins = append(r.origins, origin{r.line(starts[i]), part.File, part.Line})
	}
	return r.src, r
}

// named returns the file name and line number that users know a line of the script by.
func (r *Reporter) named(line int) (string, int) {
	i := sort.Search(len(r.origins), func(i int) bool { return r.origins[i].from > line })
	if i == 0 {
		return r.file, line
	}
	o := r.origins[i-1]
	return o.file, o.line + line - o.from
}
