package rdb

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/sink"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
)

// Sink is the configuration of Output.
type Sink struct {
	Unordered bool     `json:"unordered,omitzero"`
	Settings  Settings `json:"database,omitzero"`
	Table     string   `json:"table,omitzero"`
	Key       string   `json:"key,omitzero"` // columns, with commas between them
}

// Endpoint is for connector.Config.
func (c *Sink) Endpoint() connector.Endpoint { return connector.Endpoint{Name: c.Table} }

// DatabaseFile is for connector.Config.
func (c *Sink) DatabaseFile(dir string) string { return c.Settings.file(dir) }

// CheckLinked is for connector.Config.
func (c *Sink) CheckLinked() error { return c.Settings.checkLinked() }

// CheckCluster is for connector.Config.
func (c *Sink) CheckCluster(cluster connector.Cluster) error { return c.Settings.checkCluster(cluster) }

// Traits is for connector.SinkConfig.
func (c *Sink) Traits() connector.SinkTraits {
	return connector.SinkTraits{Records: connector.Values, Unordered: c.Unordered, Key: c.Key, Transactional: true}
}

// Check is for connector.SinkConfig.
func (*Sink) Check(types.Schema, *format.Config) error { return nil }

// Open is for sink.Writable.
func (c *Sink) Open(ctx context.Context, spec sink.Spec, _ sink.Encoder) (sink.Writer, error) {
	pool, err := Open(c.Settings, Writing, spec.Dir, spec.Zone)
	if err != nil {
		return nil, err
	}
	found, err := pool.sinkTable(ctx, c, spec.Declared)
	if err != nil {
		return nil, cmp.Or(err, pool.Close())
	}
	pool.RetryForever(spec.Notice)
	return &writer{Pool: pool, table: found}, nil
}

// writer makes a transaction of each Write.
type writer struct {
	*Pool
	table *table
	mutex sync.Mutex // transactions that replace rows in different orders would deadlock
}

func (w *writer) Write(ctx context.Context, records [][]byte) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	each := func(yield func([]byte) error) error {
		for _, record := range records {
			if err := yield(record); err != nil {
				return err
			}
		}
		return nil
	}
	return w.writeLoads(ctx, []tableLoad{{sink.Load{Owner: "a transaction", Records: each}, w.table}})
}

// Probe is for sink.Transactional.
func (c *Sink) Probe(ctx context.Context, spec sink.Spec) error {
	w, err := c.Open(ctx, spec, sink.Encoder{})
	if err != nil {
		return err
	}
	return w.Close()
}

// TransactionKey is for sink.Transactional. Sinks with the same login share a transaction.
func (c *Sink) TransactionKey() string {
	return fmt.Sprintf("%q %q %q", c.Settings.URL, c.Settings.User, c.Settings.Password)
}

// Commit is for sink.Transactional. The transaction has the longest timeout and the most retries of its sinks.
func (c *Sink) Commit(ctx context.Context, loads []sink.Load) (err error) {
	settings := c.Settings
	for _, load := range loads {
		other := load.Sink.Config.(*Sink).Settings
		settings.Timeout = max(settings.Timeout, other.Timeout)
		settings.Retries = max(settings.Retries, other.Retries)
	}
	pool, err := Open(settings, Writing, loads[0].Dir, loads[0].Zone)
	if err != nil {
		return fmt.Errorf("%s: %w", loads[0].Owner, err)
	}
	defer func() { err = cmp.Or(err, pool.Close()) }()
	var tableLoads []tableLoad
	for _, load := range loads {
		found, err := pool.sinkTable(ctx, load.Sink.Config.(*Sink), load.Declared)
		if err != nil {
			return fmt.Errorf("%s: %w", load.Owner, err)
		}
		tableLoads = append(tableLoads, tableLoad{load, found})
	}
	return pool.writeLoads(ctx, tableLoads)
}
