package predict

import (
	"cmp"
	"math"
	"slices"
	"time"

	"shoal/internal/num"
	"shoal/stages/classify"
)

// Validation compares the predictions of one past day with what followed. The model saw nothing after that day.
type Validation struct {
	MadeOn  string `json:"made_on"`
	EndedOn string `json:"ended_on"`
	Users   int    `json:"users"`
	// AUC is the chance that a user who had the outcome was ranked above one who did not, and RecencyAUC that of
	// ranking by the days since the last outcome alone. Both are absent if all users, or none, had the outcome.
	AUC        *float64 `json:"auc,omitempty"`
	RecencyAUC *float64 `json:"recency_auc,omitempty"`
	// A chance has Brier scores, and an amount RMSEs. The base ones come from giving everyone the base rate.
	Brier     *float64 `json:"brier,omitempty"`
	BaseBrier *float64 `json:"base_brier,omitempty"`
	RMSE      *float64 `json:"rmse,omitempty"`
	BaseRMSE  *float64 `json:"base_rmse,omitempty"`
	// BeatsBaseRate says that the error is below the base rate's by more than its standard error.
	BeatsBaseRate bool `json:"beats_base_rate"`
	// Predicted and Actual are totals over the users.
	Predicted float64 `json:"predicted"`
	Actual    float64 `json:"actual"`
	// Deciles are tenths of the users, from the highest predictions to the lowest.
	Deciles []Decile `json:"deciles"`

	// totalError is the standard error of Predicted − Actual.
	totalError float64
}

// Decile holds the mean prediction and outcome of a tenth of the users. In a calibrated model they agree.
type Decile struct {
	Users     int     `json:"users"`
	Predicted float64 `json:"predicted"`
	Actual    float64 `json:"actual"`
	// Lift is Actual over the mean of all users.
	Lift float64 `json:"lift"`
}

func (e *Examples) predictAll(m *Model, c *cutoff) []float64 {
	predicted, row := make([]float64, len(c.actual)), make([]float32, e.width())
	for i := range predicted {
		copy(row, e.row(c, i))
		predicted[i] = m.predict(row)
	}
	return predicted
}

// validate judges the model of the k-th cut-off.
func (e *Examples) validate(m *Model, k int) Validation {
	c := &e.cutoffs[k]
	predicted := e.predictAll(m, c)
	v := Validation{MadeOn: date(c.day), EndedOn: date(c.day + int32(m.Horizon)), Users: len(c.actual)}

	// The base rate is that of the horizon which had just ended. If none had, it gets the benefit of hindsight.
	base := num.MomentsOf(c.actual).Mean
	if ended := e.endedBy(k); len(ended) > 0 {
		base = num.MomentsOf(ended[0].actual).Mean
	}
	var loss, gain num.Moments
	occurred, recency := make([]bool, v.Users), make([]float64, v.Users)
	for i, actual := range c.actual {
		miss, baseMiss := predicted[i]-actual, base-actual
		loss.Add(miss * miss)
		gain.Add(baseMiss*baseMiss - miss*miss)
		v.Predicted += predicted[i]
		v.Actual += actual
		occurred[i], recency[i] = actual > 0, -math.MaxFloat64
		if row := e.row(c, i); row[activeDays] > 0 {
			recency[i] = -float64(row[sinceLast])
		}
	}
	v.BeatsBaseRate = gain.Mean > gain.Deviation()/math.Sqrt(gain.N)
	v.totalError = math.Sqrt(loss.Mean * loss.N)
	if m.Chance {
		v.Brier, v.BaseBrier = new(loss.Mean), new(loss.Mean+gain.Mean)
	} else {
		v.RMSE, v.BaseRMSE = new(math.Sqrt(loss.Mean)), new(math.Sqrt(max(loss.Mean+gain.Mean, 0)))
	}
	if slices.Contains(occurred, true) && slices.Contains(occurred, false) {
		v.AUC, v.RecencyAUC = new(classify.AUC(predicted, occurred)), new(classify.AUC(recency, occurred))
	}
	v.Deciles = deciles(predicted, c.actual, v.Actual/float64(v.Users))
	return v
}

func deciles(predicted, actual []float64, mean float64) (tenths []Decile) {
	order := num.Sequence[int](len(predicted))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(predicted[b], predicted[a]) })
	for tenth := range 10 {
		members := order[tenth*len(order)/10 : (tenth+1)*len(order)/10]
		d := Decile{
			Users:     len(members),
			Predicted: num.MomentsOf(num.Pick(predicted, members)).Mean,
			Actual:    num.MomentsOf(num.Pick(actual, members)).Mean,
		}
		if mean != 0 {
			d.Lift = d.Actual / mean
		}
		tenths = append(tenths, d)
	}
	return tenths
}

func date(day int32) string { return time.Unix(int64(day)*86_400, 0).UTC().Format(time.DateOnly) }
