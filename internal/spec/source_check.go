package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const maxFields = 1000

var (
	topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	// expressionSigns tell `user: in_cidr(src, "10.0.0.0/8") ? src : dst` from `user: Guest ID (masked)`.
	expressionSigns = regexp.MustCompile(`[?"+]|^[a-z_0-9]+\(`)
	entryChoice     = regexp.MustCompile(`\[[^\]]*\]`)
)

func (s *Source) check(read fileReader) error {
	s.Topic = cmp.Or(s.Topic, s.Name)
	if !topicName.MatchString(s.Topic) || s.Topic == "." || s.Topic == ".." {
		const allowed = "Kafka allows up to 249 letters, digits, dots, hyphens and underscores"
		return s.Errorf("topic", "%q is not a topic name: %s", s.Topic, allowed)
	}
	if err := s.checkFormat(read); err != nil {
		return err
	}
	if err := s.checkKind(); err != nil {
		return err
	}
	s.Time = cmp.Or(s.Time, TimestampPath)
	for _, r := range s.roles() {
		if err := s.checkRole(r); err != nil {
			return err
		}
	}
	if s.Updated != "" && s.ID == "" {
		return s.Errorf("updated", "`updated` orders the versions of one event, so it needs `id`")
	}
	if len(s.Fields) > maxFields {
		return s.Errorf("fields", "a source may have at most %d fields", maxFields)
	}
	for _, f := range s.Fields {
		if err := f.check(s, read); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) checkKind() error {
	if s.Kind == "events" {
		s.Kind = ""
	}
	if s.IsProfile() && s.ID+s.Updated != "" {
		return s.Errorf("kind", "a user has one profile, the latest by `time`, so it takes no `id` or `updated`")
	}
	return nil
}

// checkFormat leaves the format's name to the decoder, which lists the formats.
func (s *Source) checkFormat(read fileReader) error {
	s.Format = cmp.Or(s.Format, FormatJSON)
	if err := checkDelimiter(s.Origin, &s.Delimiter); err != nil {
		return err
	}
	switch {
	case s.Decimal != "" && s.Decimal != "." && s.Decimal != ",":
		return s.Errorf("decimal", `decimal must be "." or ","`)
	case s.Envelope != "" && s.ID == "" && !s.IsProfile():
		return s.Errorf("envelope", "a Debezium source needs `id`, the row's key, so that a change finds its event")
	case s.Envelope != "" && s.Format == FormatCSV:
		return s.Errorf("envelope", "a Debezium envelope is json, avro or protobuf, not csv")
	case s.Schema != "" && s.Format != FormatAvro && s.Format != FormatProtobuf:
		return s.Errorf("schema", "`schema` goes with `format: avro` or `format: protobuf`")
	case s.Message != "" && s.Schema == "":
		return s.Errorf("message", "`message` picks a message of the Protobuf file that `schema` names")
	case s.LengthPrefixed && (s.Format != FormatProtobuf || s.Schema == ""):
		return s.Errorf("length_prefixed", "`length_prefixed` goes with `format: protobuf` and a `schema` file")
	case s.Schema != "":
		return s.readSchema(read)
	}
	return nil
}

func checkDelimiter(o Origin, delimiter *string) error {
	if *delimiter == "tab" || *delimiter == `\t` {
		*delimiter = "\t"
	}
	if strings.ContainsAny(*delimiter, "\"\r\n") {
		return o.Errorf("delimiter", "a delimiter cannot hold a quote or a line break")
	}
	return nil
}

// checkRole makes a role name a field, adding the field if only a path or an expression was given.
func (s *Source) checkRole(r role) error {
	written := *r.field
	if written == "" {
		if r.key == "user" {
			return s.Errorf(r.key, "source %q needs `%s`: the path or column that holds it", s.Name, r.key)
		}
		return nil
	}
	f := s.Field(written)
	if f == nil { // a declared field that reads the same path lends its layout
		readsIt := func(f *Field) bool { return f.From == written && f.Type == r.types[0] && f.Lookup == nil }
		if i := slices.IndexFunc(s.Fields, readsIt); i >= 0 {
			f = s.Fields[i]
		}
	}
	if f == nil {
		f = &Field{Origin: s.at(r.key), Name: written, From: written}
		if expressionSigns.MatchString(entryChoice.ReplaceAllString(written, "")) {
			f.From, f.Expr = "", written
		}
		if !identifier.MatchString(written) {
			for f.Name = r.key; s.Field(f.Name) != nil; {
				f.Name += "_"
			}
		}
		s.Fields = append(s.Fields, f)
	}
	*r.field, f.Type = f.Name, cmp.Or(f.Type, r.types[0])
	if r.types[0] == TypeText && f.Type == TypeNumber && f.Expr == "" {
		return f.Errorf("type", "%q is the %s, which is kept as text, digit for digit; make it `text`", f.Name, r.key)
	}
	if !slices.Contains(r.types, f.Type) || f.Split != "" {
		return s.Errorf(r.key, "`%s` must be one %s, which field %q is not", r.key, r.types[0], f.Name)
	}
	return nil
}

func (f *Field) check(s *Source, read fileReader) error {
	if !identifier.MatchString(f.Name) {
		return f.Errorf("", "field name %q must be letters, digits and underscores; give its path with `from`", f.Name)
	}
	origins := slices.DeleteFunc([]string{f.From, f.Expr, f.Value}, func(text string) bool { return text == "" })
	switch {
	case len(origins) > 1:
		return f.Errorf("", "field %q may have only one of `from`, `expr` and `value`", f.Name)
	case len(origins) == 0:
		f.From = f.Name
	case f.Lookup != nil && f.From != f.Name && s.Field(f.From) != nil:
		f.From, f.Expr = "", f.From // so that the key follows its field through --map
	}
	if err := f.checkType(); err != nil {
		return err
	}
	if f.Lookup != nil {
		return f.Lookup.load(read)
	}
	return nil
}

func (f *Field) checkType() error {
	switch {
	case f.Type != "":
	case f.Lookup != nil || len(f.Values) > 0 || f.Split != "":
		f.Type = TypeText
	case f.Layout != "" || f.Since != "":
		f.Type = TypeTime
	case f.Currency != "":
		f.Type = TypeNumber
	case f.Value != "":
		f.Type = constantType(f.Value)
	case f.Expr != "":
		return nil
	default:
		return f.Errorf("type", "field %q needs a `type`: number, text, time, duration or bool", f.Name)
	}
	for _, option := range []struct {
		key, only string
		given     bool
	}{
		{"values", TypeText, len(f.Values) > 0},
		{"split", TypeText, f.Split != ""},
		{"layout", TypeTime, f.Layout != ""},
		{"since", TypeTime, f.Since != ""},
		{"scale", TypeNumber, f.Scale != nil},
		{"currency", TypeNumber, f.Currency != ""},
	} {
		if option.given && f.Type != option.only {
			return f.Errorf(option.key, "`%s` goes with type %s, but %q is %s", option.key, option.only, f.Name, f.Type)
		}
	}
	if f.Scale != nil && (*f.Scale < 0 || *f.Scale > 100) {
		return f.Errorf("scale", "scale is a number of decimal places, from 0 to 100")
	}
	return nil
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)

func constantType(value string) string {
	switch {
	case value == "true" || value == "false":
		return TypeBool
	case plainNumber.MatchString(value):
		return TypeNumber
	}
	return TypeText
}
