package function

import (
	"fmt"
	"reflect"

	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
)

// Users holds the scalar functions that the program has registered.
var Users = &extension.Registry[*User]{Role: "function"}

// UserPrefix starts the CEL name of every user's function, and never that of a built-in.
const UserPrefix = "go_"

// Use is a user's function as a plan names it.
type Use struct {
	CEL        string           `json:"cel"`
	Name       string           `json:"name"` // in Users
	Properties extension.Values `json:"properties,omitempty"`
}

// User is a scalar function that is written in Go.
type User struct {
	*Func
	Result types.Type
}

// NewUser checks the signature of a function, or of a factory and what it makes.
func NewUser(fn any) (*User, error) {
	f, err := NewFunc(fn, false)
	if err != nil {
		return nil, err
	}
	result, err := gotype.TypeOf(f.Returns)
	if err != nil {
		return nil, fmt.Errorf("its result: %w", err)
	}
	return &User{f, result}, nil
}

// instance returns the function itself, which a factory makes anew.
func (u *User) instance(use Use, files extension.Files) (fn reflect.Value, err error) {
	err = Users.Call(use.Name, func() (err error) {
		fn, _, err = u.Make(use.Properties, files)
		return err
	})
	return fn, u.Config.Conceal(use.Properties, err)
}
