// Fraud is the job of a card issuer's risk analyst: flag a card that pays too often, or in two places that no flight could join.
// It shows a script that calls a Go function.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"math"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

//go:embed fraud.cql
var script string

func init() {
	if err := sdk.RegisterFunction("distance_km", distance); err != nil {
		log.Fatal(err)
	}
}

// distance returns the kilometres between two points on the globe. An error makes the payment a bad row.
func distance(lat1, lon1, lat2, lon2 float64) (float64, error) {
	if max(math.Abs(lat1), math.Abs(lat2)) > 90 {
		return 0, fmt.Errorf("latitudes %v and %v are not both on the globe", lat1, lat2)
	}
	const earthRadius, degree = 6371, math.Pi / 180
	haversine := func(angle float64) float64 { return (1 - math.Cos(angle*degree)) / 2 }
	h := haversine(lat2-lat1) + math.Cos(lat1*degree)*math.Cos(lat2*degree)*haversine(lon2-lon1)
	return 2 * earthRadius * math.Asin(math.Sqrt(min(h, 1))), nil
}

func main() {
	compiled, err := sdk.Compile("fraud.cql", script, cql.Options{Strict: true})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := compiled.Run(context.Background(), sdk.RunOptions{}); err != nil {
		log.Fatal(err)
	}
}
