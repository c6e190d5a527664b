package classify

import (
	"math"
	"slices"
	"strings"
	"testing"

	"shoal/internal/num"
	"shoal/internal/spec"
)

func input(trusted, population Examples) Input {
	return Input{Trusted: trusted, Population: population.Table, Users: population.Users, At: population.Times[0]}
}

// crowned returns a champion that has been through a restart.
func crowned(t *testing.T, in Input, o Options) *Model {
	t.Helper()
	out := Retrain(nil, in, o)
	if !out.Decision.Adopted {
		t.Fatal(out.Decision.Reason)
	}
	return restored(t, out.Model)
}

func alarmed(out Outcome, kind, text string) bool {
	return slices.ContainsFunc(out.Alarms, func(a Alarm) bool {
		return a.Kind == kind && strings.Contains(a.Message, text)
	})
}

func TestUnchangedInputKeepsTheChampion(t *testing.T) {
	users, o := newCrowd(1), using(spec.LearnerAuto)
	trusted, population := users.draw(300, 1, 0), users.draw(500, 1, 0)
	champion := crowned(t, input(trusted, population), o)

	backwards := num.Sequence[int](trusted.Len())
	slices.Reverse(backwards)
	rearranged := trusted.Pick(backwards)
	rearranged.Table = rearranged.Align([]string{"video", "chat", "mail"})
	if encode(t, crowned(t, input(rearranged, population), o)) != encode(t, champion) {
		t.Error("the order of rows and columns changed the model")
	}
	rearranged.Table = rearranged.Align([]string{"new app", "video", "chat", "mail"})
	o.Seed++
	out := Retrain(champion, input(rearranged, users.draw(500, 1, day)), o)
	if out.Model != champion || out.Alarms != nil {
		t.Errorf("a new seed, sample and empty column gave %+v", out)
	}
	o.Costs.Missed = map[string]float64{"high": 5}
	if out := Retrain(champion, input(trusted, population), o); out.Model.Costs[2][0] != 5 {
		t.Errorf("new costs were not taken up: %+v", out.Decision)
	}
}

func TestACorrectedLabelIsFollowed(t *testing.T) {
	users, o := newCrowd(1), using(spec.LearnerKNN)
	trusted, population := users.draw(300, 1, 0), users.draw(100, 1, 0)
	// A few users far from all others, whose labels are later put right with the same time.
	for i := range 6 {
		copy(trusted.Row(i), []float32{20, 1, float32(10 + i)})
		trusted.Labels[i] = "low"
	}
	champion := crowned(t, input(trusted, population), o)
	copy(trusted.Labels, slices.Repeat([]string{"high"}, 6))
	corrected := trusted.Pick(num.Sequence[int](6))
	if judge(champion, corrected).MacroF > 0 {
		t.Fatal("the champion never learned the wrong labels")
	}
	wantF(t, Retrain(champion, input(trusted, population), o).Model, corrected, 1)
}

func TestAChangeOfMeaningIsFollowed(t *testing.T) {
	users, o := newCrowd(1), using(spec.LearnerAuto)
	trusted, population := users.draw(600, 1, 0), users.draw(500, 1, day)
	champion := crowned(t, input(trusted, population), o)
	for name, relabelled := range map[string]Examples{
		"everyone is relabelled": swapped(trusted),
		"a third are relabelled": join(trusted.Pick(num.Sequence[int](400)),
			swapped(trusted.Pick(num.Sequence[int](600)[400:]))),
		"new users are labelled anew": join(trusted, swapped(users.draw(200, 1, day))),
	} {
		t.Run(name, func(t *testing.T) {
			out := Retrain(champion, input(relabelled, population), o)
			wantF(t, out.Model, swapped(population), 0.9)
			if again := Retrain(out.Model, input(relabelled, population), o); again.Model != out.Model {
				t.Errorf("the same labels were followed twice: %+v", again.Decision)
			}
			// One more label must not bring the old meaning back.
			oneMore := input(join(relabelled, users.draw(1, 1, day)), population)
			wantF(t, Retrain(out.Model, oneMore, o).Model, swapped(population), 0.9)
		})
	}
}

func TestRandomLabelsDoNotUnseatTheChampion(t *testing.T) {
	for seed := range uint64(4) {
		users, o := newCrowd(seed), using(spec.LearnerTree)
		trusted, population, noise := users.draw(300, 1, 0), users.draw(300, 1, day), users.draw(300, 1, day)
		champion := crowned(t, input(trusted, population), o)
		num.Shuffle(noise.Labels, users.random)
		out := Retrain(champion, input(join(trusted, noise), population), o)
		if out.Model != champion || out.Decision.Champion == nil || out.Decision.Challenger == nil {
			t.Errorf("seed %d: %+v", seed, out.Decision)
		}
	}
}

func TestUnusableLabelsAreNamedAndTheChampionStays(t *testing.T) {
	users, o := newCrowd(1), using(spec.LearnerTree)
	trusted, population := users.draw(200, 1, 0), users.draw(200, 1, 0)
	champion := crowned(t, input(trusted, population), o)
	all := func(label string) Examples {
		e := users.draw(30, 1, day)
		e.Labels = slices.Repeat([]string{label}, e.Len())
		return e
	}
	for message, labels := range map[string]Examples{
		`unknown labels are left out ("vip")`: join(trusted, all("vip")),
		`all of one class, "low"`:             all("low"),
		"too few usable labels":               trusted.Pick([]int{0, 1, 2, 3}),
	} {
		out := Retrain(champion, input(labels, population), o)
		if out.Model != champion || !alarmed(out, AlarmLabels, message) {
			t.Errorf("want the champion and %q, got %+v", message, out)
		}
	}
	if out := Retrain(nil, Input{}, o); out.Model != nil || !strings.Contains(out.Decision.Reason, "too few") {
		t.Errorf("with nothing at all: %+v", out)
	}
}

// live runs eight days on which usage grows by 25%. If absolute, a class is a fixed amount of usage, so
// the labelled users stay as they were; otherwise it is a rank in the population.
func live(t *testing.T, absolute bool) (frozen, champion *Model, trusted Examples, users *crowd) {
	users, o := newCrowd(3), using(spec.LearnerSVM)
	trusted = users.draw(400, 1, 0)
	frozen = crowned(t, input(trusted, trusted), o)
	champion = frozen
	for d := int64(1); d <= 8; d++ {
		scale := math.Pow(1.25, float64(d))
		population := users.draw(2000, scale, d*day)
		if absolute {
			scale = 1
		}
		trusted = join(trusted, users.draw(20, scale, d*day))
		champion = restored(t, Retrain(champion, input(trusted, population), o).Model)
	}
	return frozen, champion, trusted, users
}

func TestClassesThatMoveWithThePopulationAreTracked(t *testing.T) {
	frozen, champion, trusted, users := live(t, false)
	today := users.draw(1000, math.Pow(1.25, 8), 8*day)
	if f := judge(frozen, today).MacroF; f > 0.5 {
		t.Fatalf("the frozen model still scores %.3f, so the drift tests nothing", f)
	}
	wantF(t, champion, today, 0.95)

	later := users.draw(2000, math.Pow(1.25, 12), 12*day)
	wantF(t, Retrain(champion, input(trusted, later), using(spec.LearnerSVM)).Model, later, 0.95) // with no new labels
}

func TestFixedClassesAreNotRescaled(t *testing.T) {
	_, champion, _, users := live(t, true)
	wantF(t, champion, users.draw(1000, 1, 0), 0.95)
}

func TestWithoutLabelsDriftRaisesAlarmsAndChangesNothing(t *testing.T) {
	users, o := newCrowd(1), using(spec.LearnerTree)
	trusted := users.draw(300, 1, 0)
	champion := crowned(t, input(trusted, users.draw(1000, 1, 0)), o)
	for refit := range int64(100) {
		out := Retrain(champion, input(trusted, users.draw(500, 1, refit*day)), o)
		if out.Model != champion || out.Alarms != nil {
			t.Fatalf("refit %d of a steady population: %+v", refit, out)
		}
	}
	out := Retrain(champion, input(trusted, users.draw(1000, 2, 101*day)), o)
	if out.Model != champion || !alarmed(out, AlarmDrift, "times what it was") ||
		!alarmed(out, AlarmDrift, `"video"`) || !alarmed(out, AlarmClassShare, `"low"`) {
		t.Errorf("doubled usage gave %+v", out)
	}
}

func TestANewColumnIsLearnedFrom(t *testing.T) {
	users, o := newCrowd(1), using(spec.LearnerTree)
	trusted := users.draw(300, 1, 0)
	champion := crowned(t, input(trusted, trusted), o)
	columns := []string{"chat", "games", "mail", "video"}
	gamers := users.draw(400, 1, day)
	gamers.Table, trusted.Table = gamers.Align(columns), trusted.Align(columns)
	for i := 0; i < gamers.Len(); i += 3 {
		gamers.Row(i)[1], gamers.Labels[i] = 100, "high"
	}
	out := Retrain(champion, input(join(trusted, gamers.Pick(num.Sequence[int](200))), gamers), o)
	wantF(t, restored(t, out.Model), gamers.Pick(num.Sequence[int](400)[200:]), 0.93)
}

func TestTrustedLabelsTakeOverFromClusters(t *testing.T) {
	users, o := newCrowd(1), using(spec.LearnerSVM)
	population, trusted := users.draw(500, 1, 0), users.draw(100, 1, 0)
	clusters := input(swapped(population), population)
	clusters.Provisional = true
	champion := crowned(t, clusters, o)

	isHigh := func(i int) bool { return trusted.Labels[i] == "high" }
	noHigh := trusted.Pick(slices.DeleteFunc(num.Sequence[int](100), isHigh))
	out := Retrain(champion, input(noHigh, population), o)
	if out.Model != champion || !alarmed(out, AlarmLabels, `"high"`) {
		t.Errorf("labels that lack a class gave %+v", out)
	}
	successor := Retrain(champion, input(trusted, population), o).Model
	wantF(t, successor, population, 0.9)
	if !champion.Provisional || successor.Provisional || Retrain(successor, clusters, o).Model != successor {
		t.Error("clusters should give way to trusted labels, and not come back")
	}
}

func TestUsersToLabelMixUncertainAndRandom(t *testing.T) {
	users := newCrowd(1)
	users.noise = 0.3
	population := users.draw(2000, 1, 0)
	trusted := population.Pick(num.Sequence[int](500))
	out := Retrain(nil, input(trusted, population), using(spec.LearnerSVM))
	var sureness [2]float64
	for i, user := range out.ToLabel {
		if slices.Contains(trusted.Users, user) || slices.Index(out.ToLabel, user) != i {
			t.Errorf("%s is labelled already, or listed twice", user)
		}
		row := population.Row(slices.Index(population.Users, user))
		sureness[i%2] += slices.Max(out.Model.NewPredictor().Probabilities(row)) / (labelRequests / 2)
	}
	if len(out.ToLabel) != labelRequests || sureness[0] > 0.7 || sureness[1] < 0.9 {
		t.Errorf("%d users, of whose halves the model is %.2f sure", len(out.ToLabel), sureness)
	}
}

func TestGuessesAreMostProbableClassesWhateverTheCosts(t *testing.T) {
	users, o := newCrowd(1), using(spec.LearnerSVM)
	users.noise, o.Costs.Missed = 0.5, map[string]float64{"high": 1000}
	o.Classifier = o.WithDefaults()
	trusted, population := users.draw(500, 1, 0), users.draw(1000, 1, 0)
	in := input(trusted, population)
	champion, now := crowned(t, in, o), samplePopulation(in)
	r := newRefit(champion, trusted, tiers, now, champion.ProbabilitiesOf(now.Table), o)
	guessed := r.candidate(training{guessed: true}).data
	decided, fed := champion.Memory.Baseline.Shares[2], guessed.sizes[2]/guessed.totalWeight
	if guessed.Len() != 1500 || decided < 0.3 || fed > 0.19 {
		t.Errorf("%.2f of users are decided high, and %.2f of %d training rows are; 0.15 really are",
			decided, fed, guessed.Len())
	}
}

func TestTheTrainingSetIsBoundedAndKeepsRareClasses(t *testing.T) {
	users := newCrowd(1)
	old, recent := users.draw(500, 1, 0), users.draw(2*maxTrusted, 1, day)
	isHigh := func(i int) bool { return recent.Labels[i] == "high" }
	recent = recent.Pick(slices.DeleteFunc(num.Sequence[int](recent.Len()), isHigh))
	m := crowned(t, input(join(old, recent), old), using(spec.LearnerTree))
	if len(m.Memory.Seen) > maxTrusted+rareRows {
		t.Errorf("the model learned from %d examples", len(m.Memory.Seen))
	}
	wantF(t, m, users.draw(1000, 1, 0), 0.95)
}
