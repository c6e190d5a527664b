package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Classifier holds the settings of a segmentation whose method is classifier.
type Classifier struct {
	// The text feature that holds a user's trusted label.
	Label string `json:"label,omitempty" yaml:"label"`
	// The valid labels, lowest first, and at most 64. By default they are the labels that occur.
	Classes []string `json:"classes,omitempty" yaml:"classes"`
	// The algorithm that learns the classes.
	Learner string `json:"learner,omitempty" yaml:"learner" default:"auto" oneof:"auto tree knn part svm boosting forest"`
	// The degree of the SVM's polynomial kernel.
	Degree int `json:"degree,omitempty" yaml:"degree" default:"1" range:"1 to 5"`
	// The [cost](classifier.md#costs) of each mistake. The default is `auto`.
	Costs Costs `json:"costs,omitzero" yaml:"costs"`
	// What `costs: auto` maximises.
	Goal string `json:"goal,omitempty" yaml:"goal" default:"macro_f" oneof:"macro_f macro_recall"`
	// The least recall for a class, such as `{high: 0.95}`, which is reached at the goal's expense.
	RecallFloor map[string]float64 `json:"recall_floor,omitempty" yaml:"recall_floor"`
	// The number of bootstrap samples. Time and model size grow in proportion.
	//
	// With under three, some examples would be in all of them, and could not be held out.
	Bags int `json:"bags,omitempty" yaml:"bags" default:"10" range:"3 to 100"`
	// The time that the learners `auto` and `boosting` may spend on one user.
	Budget time.Duration `json:"budget,omitempty" yaml:"budget" default:"50us" range:"at least 0"`
	// The age at which an example weighs half.
	Fade time.Duration `json:"fade,omitempty" yaml:"fade" default:"30d" range:"at least 0"`
	// An earlier segmentation whose segments stand in for the classes until there are labels. Scores then measure only
	// agreement with it.
	StartFrom string `json:"start_from,omitempty" yaml:"start_from"`
	// The feature whose mean ranks those segments against `classes`.
	OrderBy string `json:"order_by,omitempty" yaml:"order_by"`
}

// The values of Classifier.Learner.
const (
	LearnerAuto     = "auto"
	LearnerTree     = "tree"
	LearnerKNN      = "knn"
	LearnerPART     = "part"
	LearnerSVM      = "svm"
	LearnerBoosting = "boosting"
	LearnerForest   = "forest"
)

// Learners lists the values of Classifier.Learner.
var Learners = choicesOf[Classifier]("Learner")

// The values of Classifier.Goal.
const (
	GoalMacroF      = "macro_f"
	GoalMacroRecall = "macro_recall"
)

const (
	// MaxClasses bounds the classes of one classifier.
	MaxClasses = 64
	// MaxDegree bounds the degree of a stored model.
	MaxDegree = 5
)

// Costs is empty for `auto`; otherwise one of its fields is set. A mistake that is not listed costs 1.
type Costs struct {
	// Missed is the cost of giving a user of the class any other.
	Missed map[string]float64 `json:"missed,omitempty"`
	// Matrix is indexed by the actual class, then the predicted one.
	Matrix map[string]map[string]float64 `json:"matrix,omitempty"`
}

// Auto reports whether the costs are left to be searched.
func (c Costs) Auto() bool { return len(c.Missed)+len(c.Matrix) == 0 }

// Of returns the cost of predicting one class for a user of another.
func (c Costs) Of(actual, predicted string) float64 {
	if actual == predicted {
		return 0
	}
	if cost, ok := c.Missed[actual]; ok {
		return cost
	}
	if cost, ok := c.Matrix[actual][predicted]; ok {
		return cost
	}
	return 1
}

// UnmarshalYAML reads `auto`, a number for each class, or a row for each class.
func (c *Costs) UnmarshalYAML(node *yaml.Node) error {
	var missed map[string]float64
	var matrix map[string]map[string]float64
	switch {
	case node.Value == "auto":
		*c = Costs{}
	case node.Decode(&missed) == nil:
		*c = Costs{Missed: missed}
	case node.Decode(&matrix) == nil:
		*c = Costs{Matrix: matrix}
	default:
		return errors.New(
			"write auto, a cost for each class such as {high: 10}, or a matrix such as {high: {low: 10, medium: 2}}",
		)
	}
	return nil
}

// WithDefaults returns c with every unset option at its default.
func (c Classifier) WithDefaults() Classifier {
	setDefaults(&c)
	return c
}

// Check validates options that have their defaults, and returns the key of the first that is wrong.
// It leaves Label, StartFrom and OrderBy to the caller, who knows the features and segmentations.
func (c Classifier) Check() (key string, err error) {
	if key, err := checkKeys(c); err != nil {
		return key, err
	}
	switch {
	case c.Degree == 0:
		return "degree", outOfRange(fieldOf[Classifier]("Degree"), 0)
	case c.Bags == 0:
		return "bags", outOfRange(fieldOf[Classifier]("Bags"), 0)
	case len(c.Classes) == 1 || len(c.Classes) > MaxClasses:
		return "classes", fmt.Errorf("list from 2 to %d classes", MaxClasses)
	case slices.Contains(c.Classes, "") || len(slices.Compact(slices.Sorted(slices.Values(c.Classes)))) < len(c.Classes):
		return "classes", errors.New("each class needs a name of its own")
	case c.StartFrom != "" && (c.OrderBy == "" || len(c.Classes) == 0):
		return "start_from", errors.New(
			"start_from needs classes, lowest first, and order_by, the feature that ranks the segments",
		)
	case len(c.RecallFloor) > 0 && !c.Costs.Auto():
		return "recall_floor", errors.New("a recall floor is reached by searching the costs: give one or the other")
	}
	if err := c.checkByClass("recall floor", c.RecallFloor, 1); err != nil {
		return "recall_floor", err
	}
	return "costs", c.checkCosts()
}

func (c Classifier) checkCosts() error {
	const maxCost = 1e12
	for _, actual := range slices.Sorted(maps.Keys(c.Costs.Matrix)) {
		row := c.Costs.Matrix[actual]
		if row[actual] != 0 {
			return fmt.Errorf("a right answer costs 0: remove the cost of %q for %q", actual, actual)
		}
		if err := cmp.Or(c.checkClass("cost", actual), c.checkByClass("cost", row, maxCost)); err != nil {
			return err
		}
	}
	return c.checkByClass("cost", c.Costs.Missed, maxCost)
}

func (c Classifier) checkByClass(what string, values map[string]float64, most float64) error {
	for _, class := range slices.Sorted(maps.Keys(values)) {
		if value := values[class]; value < 0 || value > most || math.IsNaN(value) {
			return fmt.Errorf("the %s for %q must be from 0 to %g", what, class, most)
		}
		if err := c.checkClass(what, class); err != nil {
			return err
		}
	}
	return nil
}

func (c Classifier) checkClass(what, class string) error {
	if len(c.Classes) > 0 && !slices.Contains(c.Classes, class) {
		return fmt.Errorf("a %s names %q, but the classes are %s", what, class, strings.Join(c.Classes, ", "))
	}
	return nil
}

// checkClassifier fills in a classifier segmentation's defaults and validates them.
func (g *Segmentation) checkClassifier() error {
	g.Classifier = g.WithDefaults()
	if g.Label == "" && g.StartFrom == "" {
		return g.Errorf(
			"method",
			"a classifier needs label, the feature that holds trusted labels, "+
				"or start_from, a segmentation to take its classes from",
		)
	}
	if key, err := g.Classifier.Check(); err != nil {
		return g.Errorf(key, "%w", err)
	}
	return nil
}
