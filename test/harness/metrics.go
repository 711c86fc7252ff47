package harness

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Fetch returns the body of a successful GET.
func (p *Project) Fetch(url string) string {
	p.T.Helper()
	response, err := http.Get(url)
	p.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.Must(err)
	if response.StatusCode != http.StatusOK {
		p.T.Fatalf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body)
}

// A scrape is p.Controller's metrics at one moment, in Prometheus's text format.
type scrape string

func (p *Project) scrape() scrape {
	p.T.Helper()
	return scrape(p.Fetch(p.Controller.MetricsURL))
}

// sum adds up the samples of a counter or gauge that have all the labels, each written as name=value.
// A metric without any sample is an error, so that a misspelt name cannot pass for zero.
func (s scrape) sum(name string, labels ...string) (int, error) {
	// Parsing the histograms too would make each wait slow.
	var samples strings.Builder
	for line := range strings.Lines(string(s)) {
		if strings.HasPrefix(line, name) {
			samples.WriteString(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(samples.String()))
	if err != nil {
		return 0, err
	}
	if families[name] == nil {
		return 0, fmt.Errorf("the controller has no metric %s", name)
	}
	var sum float64
	for _, sample := range families[name].Metric {
		matches := 0
		for _, label := range sample.Label {
			if slices.Contains(labels, label.GetName()+"="+label.GetValue()) {
				matches++
			}
		}
		if matches == len(labels) {
			sum += sample.GetUntyped().GetValue()
		}
	}
	return int(sum), nil
}

func (s scrape) atLeast(count int, name string, labels ...string) error {
	got, err := s.sum(name, labels...)
	if err == nil && got < count {
		return fmt.Errorf("%s%v is %d, and not yet %d", name, labels, got, count)
	}
	return err
}

// Metric returns the sum of the samples of p.Controller's counter or gauge that have all the labels, each written as name=value.
// It ends the test if the controller has no such metric.
func (p *Project) Metric(name string, labels ...string) int {
	p.T.Helper()
	sum, err := p.scrape().sum(name, labels...)
	p.Must(err)
	return sum
}

// AwaitMetric waits until Metric is at least count.
func (p *Project) AwaitMetric(count int, name string, labels ...string) {
	p.T.Helper()
	p.Eventually("a metric", func() error { return p.scrape().atLeast(count, name, labels...) })
}

// APIWrites counts p.Controller's requests to change or delete an object since it started, refused ones included.
// It leaves out POSTs, which are events and questions about the controller's own rights.
func (p *Project) APIWrites() (count int) {
	p.T.Helper()
	for _, method := range []string{http.MethodPut, http.MethodPatch, http.MethodDelete} {
		count += p.Metric("rest_client_requests_total", "method="+method)
	}
	return count
}
