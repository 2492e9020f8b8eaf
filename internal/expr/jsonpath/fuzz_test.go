package jsonpath

import "testing"

func FuzzCompile(f *testing.F) {
	for _, path := range []string{"$", "lax $.a['b c'][-1]", "$..a[1:3]", "$.a[?(@.b > 1 && !(@.c == 'x'))].length()", "$[?(", "$['a", "$[0,"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := Compile(text, true); (path == nil) == (err == nil) {
			t.Errorf("%q gives the path %v and the error %v", text, path, err)
		}
	})
}
