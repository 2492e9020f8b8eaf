package format

import (
	"fmt"
	"reflect"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
)

// User is a format that is written in Go.
type User struct {
	Config *extension.Config
	// Record is the type of its rows, or nil for map[string]string.
	Record *gotype.Record
	// Open takes a value of the Config's type.
	Open func(config reflect.Value) (Codec, error)
}

// Codec turns records into a User's rows and back. Either function may be nil.
type Codec struct {
	Decode func(record []byte) (reflect.Value, error)
	Encode func(row reflect.Value) ([]byte, error)
}

// Register adds a user's format to those that a Config can name.
func Register(name string, user *User) error { return builders.Add(name, user, nil) }

func (u *User) check(c Config) error { return u.Config.Check(c.Properties) }

// call runs a user's code, or a conversion that may call the methods of its types.
func (u *User) call(c *Config, code func() error) error {
	return u.Config.Conceal(c.Properties, builders.Call(c.Name, code))
}

// open checks the columns again, since a worker may have another type under the name.
func (u *User) open(c Config, schema types.Schema, writing bool) (codec Codec, err error) {
	err = u.call(&c, func() error {
		if u.Record != nil {
			if mismatch := u.Record.Check(schema, writing); mismatch != nil {
				return mismatch
			}
		}
		config, err := u.Config.Build(c.Properties, c.Files)
		if err == nil {
			codec, err = u.Open(config)
		}
		return err
	})
	switch {
	case err != nil:
	case writing && codec.Encode == nil:
		err = fmt.Errorf("the format %s has no Encode, so it can only read", c.Name)
	case !writing && codec.Decode == nil:
		err = fmt.Errorf("the format %s has no Decode, so it can only write", c.Name)
	}
	return codec, err
}

func (u *User) newDecoder(c Config, d *dialect, declared types.Schema, used []int) (recordDecoder, error) {
	codec, err := u.open(c, declared, false)
	if err != nil {
		return nil, err
	}
	decoder := &userDecoder{user: u, config: c, codec: codec, charset: &d.charset}
	for _, index := range used {
		decoder.columns = append(decoder.columns, declared[index])
	}
	if u.Record != nil {
		decoder.store = u.Record.NewEncoder(decoder.columns)
	} else {
		decoder.store = storeTexts(decoder.columns, d.style)
	}
	return decoder, nil
}

type userDecoder struct {
	user    *User
	config  Config
	codec   Codec
	charset *charset
	inFile  bool
	columns types.Schema
	store   gotype.Encoder
	vectors []*block.Vector
}

func (d *userDecoder) begin(*scanner) (layout, error) {
	d.inFile = true
	return layout{}, nil
}

func (d *userDecoder) reserve(rows int) {
	if d.vectors == nil {
		d.vectors = block.New(d.columns).Columns
	}
	for _, v := range d.vectors {
		v.Resize(rows)
	}
}

func (d *userDecoder) decode(rec record, _ int64, row int) (reason string) {
	if d.inFile && !d.charset.intact(rec.text) { // many decoders would put U+FFFD for the damage, in silence
		return d.charset.damaged(excerpt(rec.text))
	}
	err := d.user.call(&d.config, func() error {
		value, err := d.codec.Decode([]byte(rec.text))
		if err != nil {
			return err
		}
		return d.store(value, d.vectors, row)
	})
	if err != nil {
		return fmt.Sprintf("%s: %v", excerpt(rec.text), err)
	}
	return ""
}

func (d *userDecoder) finish(rows int) []*block.Vector {
	d.reserve(rows)
	vectors := d.vectors
	d.vectors = nil
	return vectors
}

func (u *User) newEncoder(c Config, d *dialect, schema types.Schema) (recordEncoder, error) {
	codec, err := u.open(c, schema, true)
	if err != nil {
		return nil, err
	}
	if u.Record != nil {
		return &userEncoder{u, c, codec, u.Record.NewDecoder(schema)}, nil
	}
	return &userEncoder{u, c, codec, loadTexts(schema, d.style)}, nil
}

type userEncoder struct {
	user   *User
	config Config
	codec  Codec
	load   gotype.Decoder
}

func (e *userEncoder) appendHeader(dst []byte) []byte { return dst }

func (e *userEncoder) appendRecord(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	var record []byte
	err := e.user.call(&e.config, func() error {
		value, err := e.load(columns, row)
		if err == nil {
			record, err = e.codec.Encode(value)
		}
		return err
	})
	return append(dst, record...), err
}
