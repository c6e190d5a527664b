package results

import (
	"cmp"
	"math"

	"shoal/internal/spec"
	"shoal/stages/assign"
)

// Predictions adds the table of a classifier's label for each row, counted from 1, and that of the probabilities
// of its classes.
func (d *Directory) Predictions(labels, classes []string, probabilities [][]float64) error {
	decided, err := d.table("predictions", []column{{"row", integerColumn}, {name: "label"}})
	if err != nil {
		return err
	}
	chances, err := d.table("probabilities", []column{{"row", integerColumn}, {name: "class"}, probabilityColumn})
	if err != nil {
		return err
	}
	labelRows, chanceRows := decided.newRows(), chances.newRows()
	for i, label := range labels {
		labelRows.number(float64(i + 1))
		labelRows.text(label)
		for class, name := range classes {
			chanceRows.number(float64(i + 1))
			chanceRows.text(name)
			chanceRows.number(probabilities[i][class])
		}
	}
	return cmp.Or(labelRows.flush(), chanceRows.flush())
}

var probabilityColumn = column{"probability", numberColumn}

// addProbabilities adds the table of each user's probability of each class, if a segmentation is a classifier.
func (d *Directory) addProbabilities(u *Users) (err error) {
	for _, name := range u.slots {
		m := u.set.Model(name)
		if m != nil && m.Method == spec.MethodClassifier {
			columns := []column{{name: "user"}, {name: "segmentation"}, {name: "class"}, probabilityColumn}
			u.probabilities, err = d.table("probabilities", columns)
			break
		}
	}
	return err
}

// HasProbabilities reports whether AddProbabilities writes anything.
func (b *Block) HasProbabilities() bool { return b.probabilities != nil }

// AddProbabilities writes those of the user whom the assigner has just assigned.
func (b *Block) AddProbabilities(user string, assigner *assign.Assigner) {
	for slot, name := range b.users.slots {
		classes, probabilities := assigner.Probabilities(slot)
		for i, class := range classes {
			b.probabilities.text(user)
			b.probabilities.text(name)
			b.probabilities.text(class)
			b.probabilities.number(math.Round(probabilities[i]*1e6) / 1e6)
		}
	}
}
