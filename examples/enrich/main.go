// Enrich is the job of a network engineer who must say which sites fill the uplink: add its site to each flow, and sum by site.
// An address belongs to the narrowest network that holds it, which no join on equal keys can find, so the data source is in Go.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"net/netip"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

//go:embed traffic.cql
var script string

// inventory is the PROPERTIES of the data source.
type inventory struct {
	File  string `cql:"file,required" doc:"The added file that lists the networks."`
	Added fs.FS
}

// Network is a row of the data source.
type Network struct {
	Prefix netip.Prefix
	Site   string
}

func init() {
	if err := sdk.RegisterDataSource("Networks", open); err != nil {
		log.Fatal(err)
	}
}

// open runs once on each worker, and returns the function that QUERY calls.
func open(config inventory) (func(netip.Addr) []Network, error) {
	text, err := fs.ReadFile(config.Added, config.File)
	if err != nil {
		return nil, err
	}
	var networks []Network
	if err := json.Unmarshal(text, &networks); err != nil {
		return nil, fmt.Errorf("%s: %w", config.File, err)
	}
	return func(address netip.Addr) (narrowest []Network) {
		for _, n := range networks {
			if n.Prefix.Contains(address) && (narrowest == nil || n.Prefix.Bits() > narrowest[0].Prefix.Bits()) {
				narrowest = []Network{n}
			}
		}
		return narrowest
	}, nil
}

func main() {
	compiled, err := sdk.Compile("traffic.cql", script, cql.Options{Strict: true})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := compiled.Run(context.Background(), sdk.RunOptions{}); err != nil {
		log.Fatal(err)
	}
}
