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
	// Label names the feature that holds a user's trusted label: the `last` of a text field of a labels source.
	Label string `json:"label,omitempty" yaml:"label"`
	// Classes lists the valid labels, lowest first. Left out, the classes are the labels that occur.
	Classes []string `json:"classes,omitempty" yaml:"classes"`
	// Learner is one of Learners.
	Learner string `json:"learner,omitempty" yaml:"learner"`
	// Degree is that of the SVM's polynomial kernel. Above 1 it can bend the boundaries, and is slower.
	Degree int `json:"degree,omitempty" yaml:"degree"`
	// Costs prices each mistake. Left out, they are searched for Goal and RecallFloor.
	Costs Costs `json:"costs,omitzero" yaml:"costs"`
	// Goal is the score that automatic choices maximise.
	Goal string `json:"goal,omitempty" yaml:"goal"`
	// RecallFloor is the least recall that automatic costs must reach for a class, at the Goal's expense.
	RecallFloor map[string]float64 `json:"recall_floor,omitempty" yaml:"recall_floor"`
	// Bags is the number of bootstrap samples. More give steadier probabilities and slower refits.
	Bags int `json:"bags,omitempty" yaml:"bags"`
	// Budget bounds the estimated time to classify one user, for `learner: auto`.
	Budget time.Duration `json:"budget,omitempty" yaml:"budget"`
	// Fade is the age at which an example weighs half.
	Fade time.Duration `json:"fade,omitempty" yaml:"fade"`
	// StartFrom names the segmentation whose segments stand in for the classes until labels arrive.
	StartFrom string `json:"start_from,omitempty" yaml:"start_from"`
	// OrderBy names the feature whose mean ranks StartFrom's segments against Classes.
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
var Learners = []string{LearnerAuto, LearnerTree, LearnerKNN, LearnerPART, LearnerSVM, LearnerBoosting, LearnerForest}

// The values of Classifier.Goal.
const (
	GoalMacroF      = "macro_f"
	GoalMacroRecall = "macro_recall"
)

const (
	// MaxClasses bounds the classes of one classifier.
	MaxClasses = 64
	// MaxDegree bounds Classifier.Degree.
	MaxDegree = 5
	// With under three bags, some examples would be in all of them, and could not be held out.
	minBags, maxBags = 3, 100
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
		return errors.New("write auto, a cost for each class such as {high: 10}, or a matrix such as {high: {low: 10, medium: 2}}")
	}
	return nil
}

// WithDefaults returns c with every unset option at its default.
func (c Classifier) WithDefaults() Classifier {
	c.Learner = cmp.Or(c.Learner, LearnerAuto)
	c.Degree = cmp.Or(c.Degree, 1)
	c.Goal = cmp.Or(c.Goal, GoalMacroF)
	c.Bags = cmp.Or(c.Bags, 10)
	c.Budget = cmp.Or(c.Budget, 50*time.Microsecond)
	c.Fade = cmp.Or(c.Fade, 30*24*time.Hour)
	return c
}

// Check validates options that have their defaults, and returns the key of the first that is wrong.
// It leaves Label, StartFrom and OrderBy to the caller, who knows the features and segmentations.
func (c Classifier) Check() (key string, err error) {
	switch {
	case !slices.Contains(Learners, c.Learner):
		return "learner", fmt.Errorf("unknown learner %q: choose from %s", c.Learner, strings.Join(Learners, ", "))
	case c.Goal != GoalMacroF && c.Goal != GoalMacroRecall:
		return "goal", fmt.Errorf("unknown goal %q: choose %s or %s", c.Goal, GoalMacroF, GoalMacroRecall)
	case c.Degree < 1 || c.Degree > MaxDegree:
		return "degree", fmt.Errorf("degree must be from 1 to %d", MaxDegree)
	case c.Bags < minBags || c.Bags > maxBags:
		return "bags", fmt.Errorf("bags must be from %d to %d", minBags, maxBags)
	case c.Budget < 0:
		return "budget", errors.New("budget must be positive")
	case c.Fade < 0:
		return "fade", errors.New("fade must be positive")
	case len(c.Classes) == 1 || len(c.Classes) > MaxClasses:
		return "classes", fmt.Errorf("list from 2 to %d classes", MaxClasses)
	case slices.Contains(c.Classes, "") || len(slices.Compact(slices.Sorted(slices.Values(c.Classes)))) < len(c.Classes):
		return "classes", errors.New("each class needs a name of its own")
	case c.StartFrom != "" && (c.OrderBy == "" || len(c.Classes) == 0):
		return "start_from", errors.New("start_from needs classes, lowest first, and order_by, the feature that ranks the segments")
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
		return g.Errorf("method", "a classifier needs label, the feature that holds trusted labels, or start_from, a segmentation to take its classes from")
	}
	if key, err := g.Classifier.Check(); err != nil {
		return g.Errorf(key, "%w", err)
	}
	return nil
}
