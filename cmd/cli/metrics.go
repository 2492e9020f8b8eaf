package cli

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/beamcql/beamcql/internal/connector/retry"
	"github.com/beamcql/beamcql/sdk"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("beamcql_"+name, help, append([]string{"stream"}, labels...), nil)
}

var (
	rowsIn     = describe("rows_in_total", "Records read, bad ones included.")
	rowsOut    = describe("rows_out_total", "Rows written.")
	rowsBad    = describe("rows_bad_total", "Rows that could not be decoded, or whose expressions failed.")
	rowsLate   = describe("rows_late_total", "Rows dropped because the watermark had passed them.")
	stateBytes = describe("state_bytes", "What the stream's operators keep in state.")
	watermark  = describe("watermark_seconds", "The time, since 1970, before which the input's windows are complete.")
	lag        = describe("lag_records", "Records that are known to wait in the source.")
	idle       = describe("idle", "1 if all the input's partitions are silent.")
	heldBy     = describe("watermark_held", "1 for the partition that holds the input's watermark back.", "partition")
)

// metrics is a Prometheus collector of a job's latest summary.
type metrics struct{ latest atomic.Pointer[sdk.Summary] }

// Describe lists nothing, since the series come and go with a script's applications.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(to chan<- prometheus.Metric) {
	summary := m.latest.Load()
	if summary == nil {
		return
	}
	send := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		if metric, err := prometheus.NewConstMetric(desc, kind, value, labels...); err == nil { // only a label that is not UTF-8 fails
			to <- metric
		}
	}
	latest := map[string]sdk.StreamCounts{} // applications may reuse a name
	for _, s := range summary.Streams {
		latest[s.Name] = s
	}
	for _, s := range latest {
		for desc, count := range map[*prometheus.Desc]int64{rowsIn: s.In, rowsOut: s.Out, rowsBad: s.Bad, rowsLate: s.Late} {
			send(desc, prometheus.CounterValue, float64(count), s.Name)
		}
	}
	for stream, bytes := range summary.StateBytes {
		send(stateBytes, prometheus.GaugeValue, float64(bytes), stream)
	}
	for _, input := range summary.Live {
		send(lag, prometheus.GaugeValue, float64(input.Lag), input.Name)
		send(idle, prometheus.GaugeValue, map[bool]float64{true: 1}[input.Idle], input.Name)
		if !input.Watermark.IsZero() {
			send(watermark, prometheus.GaugeValue, float64(input.Watermark.UnixMilli())/1000, input.Name)
		}
		if input.HeldBy != "" {
			send(heldBy, prometheus.GaugeValue, 1, input.Name, input.HeldBy)
		}
	}
}

// serve answers at /metrics until stop is called. An address without a host is on loopback.
func (m *metrics) serve(address string) (url string, stop func() error, err error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", nil, fmt.Errorf("cannot serve metrics at %s: %w", address, retry.Cause(err))
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // It ends when it is closed.
	return "http://" + listener.Addr().String() + "/metrics", server.Close, nil
}
