package draft

import (
	"slices"
	"strings"

	"shoal/internal/spec"
)

// fewRows is a sample too small to show whether values repeat.
const fewRows = 20

// sureUser is the score of a column that is named for the user and behaves like one.
const sureUser = 6

func (d *drafter) findUser() error {
	if d.options.User != "" {
		stated, err := d.stated(d.options.User)
		if err != nil {
			return err
		}
		d.setUser(stated)
		return nil
	}
	ranked := d.rank(d.userScore)
	if len(ranked) == 0 {
		return &NoRoleError{Sample: d.table.Name, Role: "user", Columns: d.paths()}
	}
	best := ranked[0]
	d.setUser(best.column)
	rivals := slices.DeleteFunc(ranked[1:], func(c candidate) bool {
		isSamePeople := c.determines(best.column) && best.determines(c.column) && c.filled <= best.filled
		knowsMore := c.score >= sureUser && c.filled > best.filled
		return isSamePeople || c.score < best.score-1.5 && !knowsMore
	})
	switch {
	case len(rivals) > 0:
		d.ask("user", "Is %s the user? It has %s. If not, name another in `user`: %s.",
			best.title(), best.spread(), listed(rivals, (*column).spread))
	case best.score < sureUser && !best.isUnique():
		d.ask("user", "Is %s the user? It has %s. If not, name another in `user`.", best.title(), best.spread())
	}
	return nil
}

func (d *drafter) userScore(c *column) float64 {
	isMeasure := c.kind == spec.TypeNumber && !c.says(idWords) && (c.says(totalWords) || c.says(usageWords))
	canName := c.isLabel() || c.kind == spec.TypeNumber && c.says(idWords)
	if !canName || isMeasure || c.list != "" || c.distinct() == 1 && d.rows > fewRows {
		return 0
	}
	score := userNameScore(c)
	if score == 0 {
		score = d.userValueScore(c)
	}
	switch {
	case score == 0 || d.rows <= fewRows:
		return score
	case c.isUnique(): // it may be a user's id for one order only, so anything that repeats comes first
		score = min(score, 3) / 2
	case c.distinct() < 5:
		score /= 4
	}
	return score * (0.7 + 0.3*c.coverage())
}

func userNameScore(c *column) float64 {
	// The last words say what a column is: order.customer_id is a customer's id, and customer_order_id is not.
	head := c.name
	if found := userWords.FindAllStringIndex(c.name, -1); found != nil {
		head = c.name[found[len(found)-1][1]:]
	}
	isAbout := aboutWords.MatchString(head) || codeWords.MatchString(head) || c.says(flagWords)
	if isAbout && !c.says(emailWords) {
		return 0
	}
	isID := c.says(idWords) || !strings.Contains(strings.Trim(c.name, "_"), "_")
	switch {
	case c.says(userWords) && isID:
		return 9 + points(strings.Contains(c.name, "unique"), 0.5) - points(strings.Contains(c.name, "pseudo"), 1.5)
	case c.holdsEmails():
		return 7
	case c.says(userWords):
		return 5
	case c.says(weakUserWords) || c.path == "$key":
		return 4 + points(c.kind == spec.TypeIP, 0.5)
	}
	return 0
}

// userValueScore goes by how the values repeat, for a column whose name does not say that it is the user.
func (d *drafter) userValueScore(c *column) float64 {
	isOtherThing := c.says(itemWords) || c.says(orderWords) || c.says(codeWords) || c.says(aboutWords)
	isAmount := c.kind == spec.TypeNumber && !c.isUnnamed && !c.isCode()
	if isOtherThing || isAmount || c.distinct() < 10 || c.isUnique() {
		return 0
	}
	isOneWord := c.most(func(text []byte) bool { return !slices.Contains(text, ' ') })
	return 2 + points(isOneWord, 0.5) + points(c.says(idWords) || c.kind == spec.TypeIP, 0.5)
}

func (d *drafter) setUser(c *column) {
	d.user = take(c)
	if c.filled == 0 {
		return
	}
	d.dropPlaceholders(c)
	if c.isUnique() && d.rows > fewRows {
		d.ask("user", "%s differs in every one of the %d records, so each user has one event. If it is an id for one "+
			"order only, add the lasting id to the file, or give `user` a `lookup` of it.", c.title(), c.filled)
	}
}

// dropPlaceholders finds the ids that stand for all guests, each of which would be one enormous user.
func (d *drafter) dropPlaceholders(c *column) {
	for _, v := range slices.Clone(c.values) {
		if placeholderWords.MatchString(v.text) && c.distinct() > 1 {
			d.dropPlaceholder(c, v)
		}
	}
	if c.distinct() < 5 {
		return
	}
	values := c.commonest()
	top, next := values[0], values[1]
	isNines := len(top.text) > 3 && strings.Trim(top.text, "9") == ""
	isStandIn := strings.Trim(top.text, "0-.") == "" || top.text == "-1" || isNines
	switch {
	case isStandIn && top.count > 2*next.count:
		d.dropPlaceholder(c, top)
	case top.count > 4*next.count && top.count*20 > c.filled:
		d.ask("user", "%s has %d of the %d records, and the next user has %d. If it stands for guests or for tests, "+
			"give the user `missing: [%[1]s], optional: true`.", quoted(top.text), top.count, c.filled, next.count)
	}
}

func (d *drafter) dropPlaceholder(c *column, v value) {
	c.dropValue(v.text)
	d.ask("user", "%s is in %d records, and is taken to mean that the user is not known. If it is a real user, "+
		"remove it from `missing`.", quoted(v.text), v.count)
}
