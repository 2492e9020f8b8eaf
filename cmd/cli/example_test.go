package cli_test

import (
	"log"
	"net/url"

	"github.com/beamcql/beamcql/cmd/cli"
	"github.com/beamcql/beamcql/sdk"
)

func init() {
	if err := sdk.RegisterFunction("unescape", url.QueryUnescape); err != nil {
		log.Fatal(err)
	}
}

// With the init function above, this is the main function of a beamcql whose scripts can call unescape.
func ExampleMain() {
	cli.Main()
}
