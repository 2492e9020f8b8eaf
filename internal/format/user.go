package format

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
)

// User is the Format and SerDe of a format that a program has registered. Its properties are in Config.Properties.
type User struct {
	spec Spec
	open func(config reflect.Value) (Codec, error)
}

// Codec turns records into a User's rows and back. Either function may be nil.
type Codec struct {
	Decode func(record []byte) (reflect.Value, error)
	Encode func(row reflect.Value) ([]byte, error)
}

// AddUser lets scripts name a user's format. With a fault, they get that instead. open takes a value of the type
// that u.Config describes.
func AddUser(name string, u *extension.User, open func(config reflect.Value) (Codec, error), fault error) error {
	spec := extension.Spec[Config]{Name: name, User: u, Properties: TextProperties}
	if u.Typed() { // its times are no text
		spec.Properties = []Property{EncodingProperty}
	}
	if err := Specs.AddUser(spec, fault, func(c *Config) *extension.Values { return &c.Properties }); err != nil {
		return err
	}
	return formats.Add(name, &User{spec: Spec{Spec: *Specs.Lookup(name)}, open: open}, nil)
}

func (u *User) Spec() *Spec          { return &u.spec }
func (u *User) Traits() Traits       { return Traits{Nested: u.spec.User.Typed()} }
func (u *User) Check(c Config) error { return u.spec.User.Config.Check(c.Properties) }

// CheckColumns leaves it to the compiler, which can point at the column, to match the columns with the Go type.
func (*User) CheckColumns(Config, types.Schema, bool) error { return nil }

// call runs a user's code, or a conversion that may call the methods of its types.
func (u *User) call(s *Settings, code func() error) error {
	return u.spec.User.Config.Conceal(s.Properties, formats.Call(s.Name, code))
}

// newCodec checks the columns again, since a worker may have another type under the format's name.
func (u *User) newCodec(s *Settings, columns types.Schema, writing bool) (codec Codec, err error) {
	err = u.call(s, func() error {
		if mismatch := u.spec.User.Mismatch(columns, writing); mismatch != nil {
			return mismatch
		}
		config, err := u.spec.User.Config.Build(s.Properties, s.Files)
		if err == nil {
			codec, err = u.open(config)
		}
		return err
	})
	switch {
	case err != nil:
	case writing && codec.Encode == nil:
		err = fmt.Errorf("the format %s has no Encode, so it can only read", s.Name)
	case !writing && codec.Decode == nil:
		err = fmt.Errorf("the format %s has no Decode, so it can only write", s.Name)
	}
	return codec, err
}

func (u *User) NewDecoder(s *Settings, declared types.Schema, used []int) (Decoder, error) {
	codec, err := u.newCodec(s, declared, false)
	if err != nil {
		return nil, err
	}
	d := &userDecoder{Vectors: NewVectors(declared, used), user: u, settings: s, codec: codec}
	if record := u.spec.User.Record; record != nil {
		d.store = record.NewEncoder(d.Used)
	} else {
		d.store = storeTexts(d.Used, s.Style)
	}
	return d, nil
}

type userDecoder struct {
	Vectors
	user     *User
	settings *Settings
	codec    Codec
	store    gotype.Encoder
	inFile   bool // the records are lines of text, where a message may be any bytes
}

func (d *userDecoder) Begin(*Scanner) error {
	d.inFile = true
	return nil
}

func (d *userDecoder) Decode(rec Record, _ int64, row int) error {
	charset := &d.settings.Charset
	if d.inFile && !charset.IsValid(rec.Text) { // the user's code might replace the invalid bytes in silence
		return errors.New(charset.Invalid(Excerpt(rec.Text)))
	}
	err := d.user.call(d.settings, func() error {
		value, err := d.codec.Decode([]byte(rec.Text))
		if err != nil {
			return err
		}
		return d.store(value, d.Batch, row)
	})
	if err != nil {
		return RecordErrorf(rec.Text, ": %v", err)
	}
	return nil
}

func (u *User) NewEncoder(s *Settings, columns types.Schema) (Encoder, error) {
	codec, err := u.newCodec(s, columns, true)
	if err != nil {
		return nil, err
	}
	e := &userEncoder{user: u, settings: s, codec: codec}
	if record := u.spec.User.Record; record != nil {
		e.load = record.NewDecoder(columns)
	} else {
		e.load = loadTexts(columns, s.Style)
	}
	return e, nil
}

type userEncoder struct {
	user     *User
	settings *Settings
	codec    Codec
	load     gotype.Decoder
}

func (e *userEncoder) AppendRecord(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	var record []byte
	err := e.user.call(e.settings, func() error {
		value, err := e.load(columns, row)
		if err == nil {
			record, err = e.codec.Encode(value)
		}
		return err
	})
	return append(dst, record...), err
}
