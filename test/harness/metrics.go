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

// Metric returns the sum of the samples of p.Controller's counter or gauge that have all the labels, each written as name=value.
// It ends the test if the controller has no such metric, so that a misspelt name cannot pass for zero.
func (p *Project) Metric(name string, labels ...string) int {
	p.T.Helper()
	sum, err := p.readMetric(name, labels...)
	p.Must(err)
	return sum
}

func (p *Project) readMetric(name string, labels ...string) (int, error) {
	p.T.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(p.Fetch(p.Controller.MetricsURL)))
	p.Must(err)
	family, exported := families[name]
	if !exported {
		return 0, fmt.Errorf("the controller has no metric %s", name)
	}
	var sum float64
	for _, sample := range family.Metric {
		matches := 0
		for _, label := range sample.Label {
			if slices.Contains(labels, label.GetName()+"="+label.GetValue()) {
				matches++
			}
		}
		if matches == len(labels) {
			sum += sample.GetCounter().GetValue() + sample.GetGauge().GetValue()
		}
	}
	return int(sum), nil
}

// AwaitMetric waits until Metric is at least count.
func (p *Project) AwaitMetric(count int, name string, labels ...string) {
	p.T.Helper()
	p.Eventually(fmt.Sprintf("%s%v to reach %d", name, labels, count), func() error {
		got, err := p.readMetric(name, labels...)
		if err == nil && got < count {
			return fmt.Errorf("it is %d", got)
		}
		return err
	})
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
