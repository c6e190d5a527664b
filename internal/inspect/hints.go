package inspect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"shoal/internal/files"
	"shoal/internal/scalar"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

// firstWeeks is where a count of days lands when it is read as seconds since 1970.
const firstWeeks = 3 * scalar.Day

func (s *sourceWatch) hints() []string {
	if s.totals.records == 0 {
		return nil
	}
	if s.spec.Envelope == "" && s.spec.Field("op") == nil && isChangeEvent(s.table) {
		return []string{"the records look like Debezium change events; give the source `envelope: debezium` and an `id`"}
	}
	return slices.Concat(s.pathHints(), s.comparisonHints(), s.repeatHints(), s.userHints(), s.timeHints())
}

var changedRow = regexp.MustCompile(`^(payload\.)?after\.`)

func isChangeEvent(table *files.Table) bool {
	header := table.Header()
	hasOp := slices.Contains(header, "op") || slices.Contains(header, "payload.op")
	return table.JSON && hasOp && slices.ContainsFunc(header, changedRow.MatchString)
}

// unread lists the columns of the first records that no field reads.
func (s *sourceWatch) unread() []string {
	return slices.DeleteFunc(s.table.Header(), func(column string) bool {
		return slices.ContainsFunc(s.spec.Fields, func(f *spec.Field) bool {
			if s.table.JSON { // keys match exactly
				return column == f.From || strings.HasPrefix(column, f.From+".") || strings.HasSuffix(column, "after."+f.From)
			}
			return decode.Fold(column) == decode.Fold(f.From)
		})
	})
}

func (s *sourceWatch) pathHints() (hints []string) {
	unread := s.unread()
	var absent []string
	for slot, f := range s.spec.Fields {
		if f.From == "" || s.totals.held[slot] || s.spec.IsProfile() && f.From == spec.TimestampPath {
			continue
		}
		switch nearest := nearMiss(f.From, unread); {
		case f.Name == s.spec.ID && f.Optional:
			hints = append(hints, fmt.Sprintf("there is no %s, so a repeat or an amendment counts as a new event, and a "+
				"cancellation removes nothing; if a column identifies the event, add %s",
				f.From, s.remap(f.Name, cmp.Or(nearest, likelyEventID(s.table, unread), "COLUMN"))))
		case nearest != "":
			hints = append(hints,
				fmt.Sprintf("there is no %s, but nothing reads %s; try %s", f.From, nearest, s.remap(f.Name, nearest)))
		case !f.Optional && f.Default == "":
			hints = append(hints, fmt.Sprintf("no record has a value at %s; try %s, or make the field `optional`",
				f.From, s.remap(f.Name, cmp.Or(spec.Nearest(f.From, unread), "COLUMN"))))
		default:
			absent = append(absent, f.From)
		}
	}
	if absent != nil {
		hints = append(hints, fmt.Sprintf("no record has a value at %s, so whatever reads that is missing or has its "+
			"default for everyone", strings.Join(absent, " or ")))
	}
	return hints
}

// nearMiss returns a column that differs from name by a slip, or that only adds to it.
func nearMiss(name string, columns []string) string {
	for _, column := range columns {
		if spec.Resembles(decode.Fold(name), decode.Fold(column)) {
			return column
		}
	}
	return ""
}

func (s *sourceWatch) comparisonHints() (hints []string) {
	for m, count := range s.totals.misses {
		name := s.spec.Fields[m.literal.slot].Name
		hints = append(hints, fmt.Sprintf("%s is compared with %q, but is %q in %s records, which does not match; "+
			"compare lower(%[1]s), or list the field's `values`", name, m.literal.text, m.written, s.about(count)))
	}
	slices.Sort(hints)
	if hints == nil && s.totals.used == 0 && s.spec.Where != "" && s.rejected < s.totals.records {
		return []string{"every record that could be read was filtered out; compare `where` with the records' values"}
	}
	const most = 5
	return hints[:min(len(hints), most)]
}

func (s *sourceWatch) about(count int64) string {
	if s.totals.records > closeLines {
		return fmt.Sprint("about ", count)
	}
	return fmt.Sprint(count)
}

var (
	idLike      = regexp.MustCompile(`(?i:(^|[^a-z])(id|no|nr|number|ref|reference|key|uuid))$|[a-z](Id|ID|No)$`)
	sessionLike = regexp.MustCompile(`(?i)session|device|anonymous|user|customer`)
)

// likelyEventID returns a column that is named like an id and has a different value in most rows.
func likelyEventID(table *files.Table, among []string) string {
	for _, column := range table.Columns {
		isNamed := idLike.MatchString(column.Name) && !sessionLike.MatchString(column.Name)
		if isNamed && slices.Contains(among, column.Name) && 2*distinct(column, table.Rows()) >= table.Rows() {
			return column.Name
		}
	}
	return ""
}

func distinct(column *files.Column, rows int) int {
	seen := map[string]bool{}
	for row := range rows {
		seen[column.Text(row)] = true
	}
	return len(seen)
}

func (s *sourceWatch) repeatHints() []string {
	if s.spec.ID != "" {
		repeats := s.replaced - s.totals.removals // a cancellation is meant to replace its event
		if repeats*10 < s.totals.used || repeats <= 0 || s.spec.Envelope != "" || s.spec.Updated != "" {
			return nil
		}
		return []string{fmt.Sprintf("%d of %d records are replaced by another with the same %s; if they are the lines "+
			"of an order and not its versions, remove `id` and count orders with `op: distinct`, "+
			"unless each line repeats the order's total",
			s.replaced, s.totals.used, s.spec.Field(s.spec.ID).From)}
	}
	eventID := likelyEventID(s.table, s.unread())
	if s.copies*100 >= int64(s.rows.size) && s.copies > 0 {
		return []string{fmt.Sprintf("at least %d records are exact copies of earlier ones, and count again; if they are "+
			"repeats, as where exports overlap, give the source `id: %s`", s.copies, cmp.Or(eventID, "COLUMN"))}
	}
	column, err := s.table.Column(eventID)
	if err == nil && s.repeatsForOneUser(column) {
		return []string{fmt.Sprintf("some values of %s repeat; if those records are versions of one event, and "+
			"not the lines of an order, give the source `id: %[1]s`", eventID)}
	}
	return nil
}

// repeatsForOneUser reports whether two of the first records agree in an id, in their user and in their time.
func (s *sourceWatch) repeatsForOneUser(id *files.Column) bool {
	user, userErr := s.table.Column(s.spec.Field(s.spec.User).From)
	at, timeErr := s.table.Column(s.spec.Field(s.spec.Time).From)
	if userErr != nil || timeErr != nil {
		return false
	}
	seen := map[[3]string]bool{}
	for row := range s.table.Rows() {
		event := [3]string{user.Text(row), at.Text(row), id.Text(row)}
		if seen[event] && !id.Missing(row) {
			return true
		}
		seen[event] = true
	}
	return false
}

var formattedNumber = regexp.MustCompile(`^\d+[.,]0+$|^\d{1,3}([,\p{Zs}]\d{3})+$`)

func isFormattedNumber(id string) bool {
	notDigit := func(r rune) bool { return r < '0' || r > '9' }
	return strings.ContainsFunc(id, notDigit) && formattedNumber.MatchString(id) // most ids are spared the pattern
}

func (s *sourceWatch) userHints() (hints []string) {
	const enoughUsers = 20
	users := s.totals.users
	first := busiest(users, func(string) bool { return true })
	second := busiest(users, func(name string) bool { return name != first })
	if name := busiest(users, isFormattedNumber); name != "" {
		hints = append(hints, fmt.Sprintf("the user %q looks like a formatted number; ids are kept as they are written, "+
			"so it will not match the same id in plain digits", name))
	}
	switch total := s.totals.weight; {
	case s.spec.IsProfile() || total < enoughUsers:
	case len(users) == 1:
		hints = append(hints, fmt.Sprintf("every record has the one user %q; check the source's `user`", first))
	case len(users) >= enoughUsers && users[first]*20 > total && users[first] > 3*users[second]:
		hints = append(hints, fmt.Sprintf("the user %q has %d%% of the records; if it stands for guests or for tests, "+
			"list it in the user's `missing`, and make the user `optional`", first, 100*users[first]/total))
	case int64(len(users)) == total && !s.isSample && !s.isLabels:
		hints = append(hints, fmt.Sprintf("each of the %d users has one record; check that `user` is not an id for "+
			"one order or one visit", total))
	}
	return hints
}

// busiest returns the wanted user who has the most records, the first by name among equals, or nothing.
func busiest(users map[string]int64, wanted func(name string) bool) (best string) {
	var most int64
	for name, records := range users {
		if (records > most || records == most && name < best) && wanted(name) {
			best, most = name, records
		}
	}
	return best
}

func (s *sourceWatch) timeHints() (hints []string) {
	for slot, f := range s.spec.Fields {
		isStated := f.Layout+f.Since+s.spec.Layout != "" || f.Name == s.spec.Updated || f.From == ""
		if !isStated && s.totals.early[slot] > 0 && s.totals.early[slot] == s.totals.times[slot] {
			hints = append(hints, fmt.Sprintf("every %s is in the first days of 1970; if it counts days, as Kafka "+
				"Connect's dates do, give it `layout: days`", f.From))
		}
	}
	return hints
}
