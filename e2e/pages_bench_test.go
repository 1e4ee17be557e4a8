package e2e

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
)

// BenchmarkPages times whole pages over loopback HTTP, at 10,000 clusters of which one has 2,000 members.
func BenchmarkPages(b *testing.B) {
	s := newStage(b)
	for i := range 10_000 {
		s.put(staged(fmt.Sprintf("c%05d", i)))
	}
	s.show(b, staged("big"), machines("big", 2000)...)
	for _, page := range [][2]string{
		{"overview", "/"}, {"list", "/clusters?sort=name"}, {"search", "/clusters?q=c012"}, {"newest", "/clusters?sort=-created"},
		{"large cluster", stagedPath("big")}, {"palette", "/search?part&q=c0123"}, {"export", "/clusters.csv"},
	} {
		b.Run(page[0], func(b *testing.B) {
			before := cpuTime(b)
			for b.Loop() {
				if status := s.Call(b, "operator", http.MethodGet, page[1], nil, nil); status != http.StatusOK {
					b.Fatalf("status %d", status)
				}
			}
			b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op")
		})
	}
}

// cpuTime counts the client too. Unlike the clock, it holds on a busy machine.
func cpuTime(b *testing.B) int64 {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}
