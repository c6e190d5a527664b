package ops

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"shoal/internal/num"
	"shoal/pipeline"
	"shoal/pipeline/query"
	"shoal/stages/assign"
	"shoal/stages/classify"
	"shoal/stages/describe"
	"shoal/stages/predict"
)

const (
	// A reading serves every scrape for this long, since anyone may ask for metrics.
	freshFor = 2 * time.Second
	readTime = 5 * time.Second
	// mostSegments bounds the series of one segmentation.
	mostSegments = 200
)

// collector reports the whole pipeline's state, which is the same from every process.
type collector struct {
	pipeline *pipeline.Pipeline
	log      *zap.Logger

	mutex   sync.Mutex
	readAt  time.Time
	metrics []prometheus.Metric
	lag     lagClock
}

// Describe sends nothing, as the series depend on the models.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.readAt) > freshFor {
		c.metrics = nil
		err := c.read()
		if err != nil {
			c.log.Debug("cannot read the pipeline's state for metrics", zap.Error(err))
		}
		c.gauge("up", "Whether the pipeline's state could be read from Kafka and Redis.", num.Indicator(err == nil))
		c.gauge("stopped", "Whether this process has stopped working on the pipeline.",
			num.Indicator(c.pipeline.Stopped() != nil))
		c.readAt = time.Now()
	}
	for _, metric := range c.metrics {
		out <- metric
	}
}

// add takes labels as pairs of name and value, and leaves out a value that is missing.
func (c *collector) add(kind prometheus.ValueType, name, help string, value float64, labels ...string) {
	var names, values []string
	for pair := range slices.Chunk(labels, 2) {
		names, values = append(names, pair[0]), append(values, pair[1])
	}
	description := prometheus.NewDesc("shoal_"+name, help, names, nil)
	metric, err := prometheus.NewConstMetric(description, kind, value, values...)
	if err == nil && !math.IsNaN(value) {
		c.metrics = append(c.metrics, metric)
	}
}

func (c *collector) gauge(name, help string, value float64, labels ...string) {
	c.add(prometheus.GaugeValue, name, help, value, labels...)
}

func (c *collector) read() error {
	ctx, cancel := context.WithTimeout(context.Background(), readTime)
	defer cancel()
	view, err := c.pipeline.Query.Recent(ctx)
	if err != nil {
		return err
	}
	status, err := view.Status(ctx)
	if err != nil {
		return err
	}
	c.addFlow(status)
	c.addModels(status, view)
	report, err := view.Report(ctx)
	if report != nil {
		c.addQuality(report)
	}
	return err
}

func (c *collector) addFlow(s *query.Status) {
	c.gauge("members", "Processes serving the live generation.", float64(len(s.Members)))
	c.gauge("generations", "Generations, the live one included.", float64(len(s.Generations)))
	c.gauge("users", "Users who have a row.", float64(s.Users))
	c.gauge("lag_records", "Source records not yet routed.", float64(s.Lag.Records))
	c.gauge("lag_batches", "Shard topic records not yet committed.", float64(s.Lag.Batches))
	c.gauge("lag_seconds", "How long the oldest unread record has been seen waiting, by this process's scrapes.",
		c.lag.observe(time.Now(), s.Positions).Seconds())
	c.add(prometheus.CounterValue, "events_total", "Events folded into rows.", float64(s.Events))
	outcomes := map[string]int64{
		"used":     s.Records.Accepted,
		"filtered": s.Records.Filtered,
		"skipped":  s.Records.Skipped,
		"rejected": s.Records.DeadLetters(),
	}
	for outcome, n := range outcomes {
		c.add(prometheus.CounterValue, "records_total", "Source records read, by what became of them.", float64(n),
			"outcome", outcome)
	}
	for cause, n := range s.Records.Rejected {
		c.add(prometheus.CounterValue, "dead_letters_total", "Source records rejected, by cause.", float64(n), "cause", cause)
	}
	if !s.Clock.IsZero() {
		c.gauge("clock_timestamp_seconds", "The pipeline's clock.", float64(s.Clock.UnixMilli())/1000)
	}
}

func (c *collector) addModels(s *query.Status, view *query.View) {
	c.gauge("rejecting_topics", "Source topics on which nearly every record is being rejected.",
		float64(view.RejectingTopics()))
	c.gauge("model_pinned", "Whether the models are pinned.", num.Indicator(s.Pinned))
	c.gauge("interval_seconds", "The spec's interval between refits.", view.Generation.Spec.Interval.Seconds())
	if len(s.Models) > 0 {
		c.gauge("model_number", "The current model set.", float64(s.Models[0].Number))
		c.gauge("model_age_seconds", "Time since the models last changed.", time.Since(s.Models[0].At).Seconds())
	}
	if !s.RefittedAt.IsZero() {
		c.gauge("refit_age_seconds", "Time since the last refit. It grows while no events arrive.",
			time.Since(s.RefittedAt).Seconds())
	}
	for _, m := range view.Set().Predictors() {
		c.addPrediction(m.Report)
	}
	for _, segmentation := range s.Segmentations {
		c.gauge("segments", "Segments in a segmentation; 0 while it has no model.", float64(len(segmentation.Segments)),
			"segmentation", segmentation.Name)
		for _, segment := range segmentation.Segments[:min(len(segmentation.Segments), mostSegments)] {
			c.gauge("segment_users", "Users in a segment.", float64(segment.Size), "segmentation", segmentation.Name, "segment",
				segment.ID.String())
		}
		model := view.Set().Model(segmentation.Name)
		if model != nil && model.Parts[0].Classifier != nil {
			c.addClassifier(model)
		}
	}
}

func (c *collector) addPrediction(r *predict.Report) {
	for _, kind := range []string{classify.AlarmDrift, predict.AlarmAccuracy} {
		raised := slices.ContainsFunc(r.Alarms, func(a classify.Alarm) bool { return a.Kind == kind })
		c.gauge("prediction_alarm", "Whether a prediction's last refit raised an alarm.", num.Indicator(raised),
			"prediction", r.Name, "kind", kind)
	}
	if len(r.Validations) > 0 && r.Validations[0].AUC != nil {
		c.gauge("prediction_auc", "The AUC of the latest predictions whose horizon has ended.", *r.Validations[0].AUC,
			"prediction", r.Name)
	}
}

func (c *collector) addClassifier(model *assign.Model) {
	raised, worst := map[string]bool{}, math.NaN()
	for _, part := range model.Parts {
		for _, alarm := range part.Classifier.Alarms {
			raised[alarm.Kind] = true
		}
		decisions := part.Classifier.Decisions
		if len(decisions) > 0 {
			last := decisions[len(decisions)-1]
			scores := last.Champion
			if last.Adopted {
				scores = last.Challenger
			}
			if scores != nil && !(worst <= scores.MacroF) {
				worst = scores.MacroF
			}
		}
	}
	for _, kind := range classify.AlarmKinds {
		c.gauge("classifier_alarm", "Whether a classifier's last refit raised an alarm.", num.Indicator(raised[kind]),
			"segmentation", model.Segmentation, "kind", kind)
	}
	c.gauge("classifier_macro_f", "A classifier's macro F on held-out labels, at its last refit.", worst, "segmentation",
		model.Segmentation)
}

func (c *collector) addQuality(report *describe.Report) {
	for _, s := range report.Segmentations {
		if s.Criteria != nil {
			c.gauge("model_silhouette", "Silhouette at the last refit; higher is better.",
				float64(s.Criteria.Independence.Silhouette), "segmentation", s.Name)
			c.gauge("model_spread", "Spread within segments against the population's, at the last refit; lower is better.",
				float64(s.Criteria.Homogeneity.Spread), "segmentation", s.Name)
		}
	}
}
