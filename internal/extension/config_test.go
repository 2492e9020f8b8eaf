package extension

import (
	"fmt"
	"io/fs"
	"net/netip"
	"reflect"
	"strings"
	"testing"
)

func TestConfigsThatAreRefused(t *testing.T) {
	number, text := reflect.TypeFor[int](), reflect.TypeFor[string]()
	for want, fields := range map[string][]reflect.StructField{
		`the option "requierd"`:      {{Name: "A", Type: text, Tag: `cql:"a,requierd"`}},
		"cannot be the name":         {{Name: "A", Type: text, Tag: `cql:"a b"`}},
		"also the property b":        {{Name: "B", Type: text}, {Name: "A", Type: text, Tag: `cql:"b"`}},
		"a secret must be a string":  {{Name: "A", Type: number, Tag: `cql:",secret"`}},
		"cannot have a default":      {{Name: "A", Type: number, Tag: `cql:",required" default:"1"`}},
		"its default must be a whol": {{Name: "A", Type: number, Tag: `default:"one"`}},
		"it is not exported":         {{Name: "a", PkgPath: "p", Type: number, Tag: `cql:"a"`}},
	} {
		if _, err := ConfigOf(reflect.StructOf(fields)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBuild(t *testing.T) {
	type settings struct {
		Hosts    []netip.Addr `cql:"hosts,required"`
		Strict   bool         `default:"true"`
		Limit    *int16
		Password string
		Skipped  chan int `cql:"-"`
		Files    fs.FS
	}
	c, err := ConfigOf(reflect.TypeFor[settings]())
	if err != nil {
		t.Fatal(err)
	}
	var values Values
	given := map[string]string{"hosts": "::1, 127.0.0.1", "Limit": "-7", "Password": "hunter2"}
	for _, p := range Properties(c, func(v *Values) *Values { return v }) {
		if text, ok := given[p.Name]; ok {
			if err := p.Set(&values, text); err != nil {
				t.Fatal(err)
			}
		}
	}
	if strings.Contains(fmt.Sprint(values), "hunter2") || !HasPlainSecret(values) {
		t.Errorf("the plan would carry %v", values)
	}
	built, err := c.Build(values, nil)
	if err != nil {
		t.Fatal(err)
	}
	s, _ := reflect.TypeAssert[settings](built)
	_, err = fs.ReadFile(s.Files, "a")
	if got := fmt.Sprint(s.Hosts, s.Strict, *s.Limit, s.Password, err); got != "[::1 127.0.0.1] true -7hunter2open a: file does not exist" {
		t.Error(got)
	}
	for want, values := range map[string]Values{
		"the property hosts is missing":                      nil,
		`there is no property "other"`:                       {"other": ""},
		"property hosts is a list whose item 1 is not valid": {"hosts": "nowhere"},
	} {
		if _, err := c.Build(values, nil); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
