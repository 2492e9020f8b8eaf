package connector

import (
	"context"
	"math"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// DataSource is a configured data source, in which a lookup finds rows. Its Config is Queryable, has a Path, or is a user's.
type DataSource struct {
	Name   string `json:"name"`
	Config Config `json:"-"`

	// These are for a data source that is asked about each row.
	MaxRows   int64 `json:"max_rows,omitzero"`     // that one query may return
	CacheSize int64 `json:"cache_size,omitzero"`   // in rows
	CacheTTL  int64 `json:"cache_ttl_ms,omitzero"` // in milliseconds; 0 is for the whole job

	hasOtherConnectorsKey bool // its plan file has a JSON key that only another connector takes
}

// Queryable is the configuration of a data source that answers SQL.
type Queryable interface {
	// Placeholders returns how many values a query takes, if that can be known without connecting.
	Placeholders(query string) (n int, known bool)
	// Connect need not connect yet. A relative path starts at dir, and times without an offset are in zone.
	// If notice is not nil the job is live, and so waits for a server that is down, and tells notice of that.
	Connect(dir, zone string, notice func(string)) (Database, error)
}

// Database is the connections to a data source. It is safe for concurrent use.
type Database interface {
	// Prepare has the database check a question. The query lasts until Close.
	Prepare(context.Context, Question) (Query, error)
	// Size returns how many queries can run at once.
	Size() int
	Close() error
}

// Question is what a lookup asks: a query, or else the rows of a table whose columns equal its arguments.
type Question struct {
	SQL   string // with a ? for each of Args
	Table string
	Match []int // for each of Args, the column of Declared that must equal it in Table

	Args     types.Schema
	Declared types.Schema // the result's columns, by position
	Used     []int        // those of Declared to convert
	MaxRows  int64
}

// Query is a prepared Question. It is safe for concurrent use.
type Query interface {
	// Ask runs the query with one row of its arguments' columns.
	Ask(ctx context.Context, args []*block.Vector, row int) (Answer, error)
}

// Answer is the result of one query.
type Answer struct {
	Rows int
	// Values has the used columns of each row in turn, as Vector.AppendValue writes them.
	Values string
}

// DataSourceSpec declares a built-in data source.
type DataSourceSpec extension.Spec[DataSource]

func (s *DataSourceSpec) register() {
	DataSources.Specs = append(DataSources.Specs, (*extension.Spec[DataSource])(s))
}

// NewDataSource declares a data source whose configuration is a *P. One that is Queryable also gets the properties of the cache.
func NewDataSource[P any, C interface {
	*P
	Config
}](spec extension.Spec[P], unused ...property.Of[DataSource]) *DataSourceSpec {
	properties := property.Within(func(d *DataSource) *P { return d.Config.(C) }, spec.Properties...)
	if _, ok := Config(C(new(P))).(Queryable); ok {
		properties = append(properties, answerProperties...)
	}
	return &DataSourceSpec{
		Name: spec.Name, Class: spec.Class, Doc: spec.Doc, Properties: append(properties, unused...),
		New: func() DataSource { return DataSource{Name: spec.Name, Config: C(newConfig(spec))} },
	}
}

// Path returns the path of a data source of files, and "" for any other.
func (d DataSource) Path() string { return endpointOf(d.Config).Path }

// Queryable returns nil unless the data source answers SQL.
func (d DataSource) Queryable() Queryable {
	queryable, _ := d.Config.(Queryable)
	return queryable
}

// answerProperties are those of every data source that is asked about each row: a database, or a user's.
var answerProperties = []property.Of[DataSource]{
	property.Of[DataSource]{
		Name: "rows.max", Default: "10000", Doc: "The job fails if one query returns more rows than this.",
	}.Int(func(d *DataSource) *int64 { return &d.MaxRows }, 1, 10_000_000),
	property.Of[DataSource]{
		Name: "cache.size", Default: "0",
		Doc: "How many rows of answers a worker process keeps for each lookup; an empty answer counts as one. The least recently used go first.",
	}.Int(func(d *DataSource) *int64 { return &d.CacheSize }, 0, math.MaxInt32),
	cacheTTL(),
}

func cacheTTL() property.Of[DataSource] {
	p := property.Of[DataSource]{
		Name: "cache.ttl", Doc: "How long an answer is kept, by the wall clock, such as `10m`. By default until the job ends.",
	}.Millis(func(d *DataSource) *int64 { return &d.CacheTTL }, 1)
	setMillis := p.Set
	p.Set = func(d *DataSource, value string) error {
		if d.CacheSize == 0 {
			return property.Needs("cache.size")
		}
		return setMillis(d, value)
	}
	return p
}
