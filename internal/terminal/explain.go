package terminal

import (
	"context"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/job"
	"pipeline-gen/internal/report"
)

// Explain lays a decision over the project. typed is empty, or names the one item to explain.
func Explain(ctx context.Context, p *checkout.Project, decide job.Decide, typed string) (report.Explanation, error) {
	g, err := p.Graph()
	if err != nil {
		return report.Explanation{}, err
	}
	name := ""
	if typed != "" {
		if name, err = p.Match(typed, checkout.ImagesOrStacks); err != nil {
			return report.Explanation{}, err
		}
	}
	g.Warnings = append(g.Warnings, p.CheckoutWarnings(ctx)...)
	result, err := decide(ctx)
	if err != nil {
		return report.Explanation{}, err
	}
	return report.Explain(g, result.Decision, name), nil
}
