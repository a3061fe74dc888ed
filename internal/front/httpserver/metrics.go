package httpserver

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sandpit/sandpit/internal/engine"
)

// metrics are served without a token, so no label holds a caller's name or text.
type metrics struct {
	registry                    *prometheus.Registry
	runs, pool, cache, forwards *prometheus.CounterVec
	queueWait                   prometheus.Histogram
	runTime                     *prometheus.HistogramVec
	open                        prometheus.Gauge
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 180, 600}
	return &metrics{
		registry: registry,
		runs:     counter("sandpit_runs_total", "Finished calls.", "language", "status"),
		pool: counter("sandpit_pool_requests_total",
			"Runs that found a warm sandbox (hit) or had to start one (miss).", "language", "outcome"),
		cache:    counter("sandpit_cache_requests_total", "Look-ups in the build and package caches.", "cache", "outcome"),
		forwards: counter("sandpit_forwards_total", "Calls passed to the replica that owns their id.", "outcome"),
		queueWait: add.NewHistogram(prometheus.HistogramOpts{
			Name: "sandpit_queue_wait_seconds", Help: "Time that a call waited for its turn.", Buckets: seconds,
		}),
		runTime: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sandpit_run_seconds", Help: "Time that a program ran, without install and build.", Buckets: seconds,
		}, []string{"language"}),
		open: add.NewGauge(prometheus.GaugeOpts{
			Name: "sandpit_open_requests", Help: "Requests that are being read, queued, run or answered.",
		}),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// observe counts and logs one finished call.
func (s *Server) observe(e engine.Event) {
	m := s.metrics
	m.runs.WithLabelValues(e.Language, e.Status).Inc()
	if e.RunTime > 0 {
		m.queueWait.Observe(e.QueueWait.Seconds())
		m.runTime.WithLabelValues(e.Language).Observe(e.RunTime.Seconds())
	}
	if e.Pool != "" {
		m.pool.WithLabelValues(e.Language, e.Pool).Inc()
	}
	if e.Build != "" {
		m.cache.WithLabelValues("build", e.Build).Inc()
	}
	if e.Packages != "" {
		m.cache.WithLabelValues("packages", e.Packages).Inc()
	}
	s.log.LogAttrs(context.Background(), slog.LevelInfo, "run",
		slog.String("caller", e.Caller), slog.String("language", e.Language),
		slog.String("status", e.Status), slog.String("isolation", e.Isolation),
		milliseconds("queue_ms", e.QueueWait), milliseconds("run_ms", e.RunTime), milliseconds("total_ms", e.Total),
		slog.String("pool", e.Pool), slog.String("build", e.Build), slog.String("packages", e.Packages))
}

func milliseconds(key string, d time.Duration) slog.Attr {
	return slog.Float64(key, float64(d.Microseconds())/1000)
}
