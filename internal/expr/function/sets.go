package function

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// setFunctions treat arrays as sets, and put maps together and take them apart.
var setFunctions = []*Function{
	{
		Name: "element", CEL: "only_element", Usage: "element(array)", Doc: "The one element; NULL if there is none. Several are a bad row.",
		Examples: []Example{{"element(ARRAY[7])", "7"}}, Generic: only(onlyElement, types.Array),
	},
	{
		Name: "array_remove", CEL: "sql_array_remove", Usage: "array_remove(array, x)", Doc: "The array without the elements that equal `x`, which may be NULL.",
		Examples: []Example{{"array_remove(ARRAY[3, 1, 3], 3)", "[1]"}}, Generic: only(removing, types.Array),
	},
	{
		Name: "array_except", CEL: "sql_array_except", Usage: "array_except(a, b)", Doc: "The distinct elements of `a` that `b` lacks.",
		Examples: []Example{{"array_except(ARRAY[3, 1, 1], ARRAY[3])", "[1]"}}, Generic: only(sifting(false), types.Array),
	},
	{
		Name: "array_intersect", CEL: "sql_array_intersect", Usage: "array_intersect(a, b)", Doc: "The distinct elements of `a` that `b` has.",
		Examples: []Example{{"array_intersect(ARRAY[3, 1, 3], ARRAY[3])", "[3]"}}, Generic: only(sifting(true), types.Array),
	},
	{
		Name: "map_entries", CEL: "sql_map_entries", Usage: "map_entries(map)", Doc: "The entries, as an array of `ROW<key, value>`.",
		Examples: []Example{{"map_entries(MAP['a', 1])", "[{key: a, value: 1}]"}}, Generic: only(entriesOf, types.Map),
	},
	{
		Name: "map_union", CEL: "sql_map_union", Usage: "map_union(map, ...)", Doc: "The entries of all the maps. Of those with one key, the last counts.",
		Examples: []Example{{"map_union(MAP['a', 1, 'b', 2], MAP['a', 5])", "{a: 5, b: 2}"}}, Variadic: true,
		Generic: only(func(t types.Type) Overload {
			m := param[string](t)
			return safe(binary(m, m, m, func(a, b string) (string, error) { return mapOf(t, a+b) }))
		}, types.Map),
	},
	{
		Name: "map_from_arrays", Usage: "map_from_arrays(keys, values)", Doc: "The map of two arrays of one length.",
		Examples: []Example{{"map_from_arrays(ARRAY['a'], ARRAY[1])", "{a: 1}"}},
	},

	// zip_map(type, keys, values) is map_from_arrays.
	{Name: "zip_map", Spellings: 1, Spelled: zipping},
	// array_sort_by(array, ascending, nullsFirst) is array_sort with its options.
	{Name: "array_sort_by", Generic: sortingBy},
	// array_join_or(strings, separator, text) is array_join with a text for NULL.
	{Name: "array_join_or", Generic: func(t types.Type) *Overload {
		if t != tStrings.typ() {
			return nil
		}
		return new(safe(ternary(tStrings, tString, tString, tString, joinOr)))
	}},
	// flattened(arrays) is the elements of an array of arrays.
	{Name: "flattened", Generic: flattening},
	// counted(array) is a map from each element, none of which is NULL, to how often it occurs. It is empty for NULL.
	{Name: "counted", Generic: counting},
	{Name: WeightedPercentile, Generic: weightedPercentileOf},
}

func onlyElement(t types.Type) Overload {
	first := picking(func(args []Result, row int) block.Reader { return block.Read(args[0].Strings[row]) }, t.Elem(), t)
	return vectorized(func(n int, args []Result) Result {
		out := first.NewKernel(nil)(n, args)
		for row, array := range args[0].Strings {
			if !args[0].IsNull(row) && block.Count(array, t) > 1 {
				out.Fail(row, errors.New("element() needs an array of at most one element"))
			}
		}
		return out
	}, t.Elem(), t)
}

// elementKey returns bytes that are equal for the equal elements of arrays of type t.
func elementKey(t types.Type, raw string) string {
	var cell block.Cell
	return string(appendKey(nil, t.Elem(), cell.Read(new(block.Read(raw)), t.Elem().Kind), 0))
}

func removing(t types.Type) Overload {
	return safe(lenient(func(n int, args []Result) Result {
		out := failuresOnly(make([]string, n), args)
		for row, array := range args[0].Strings {
			if out.IsNull(row) || args[0].IsNull(row) {
				out.SetNull(row, true)
				continue
			}
			unwanted := string(appendKey(nil, t.Elem(), args[1].Vector, row))
			out.Strings[row] = keepParts(array, t, func(_ int, raw string) bool { return elementKey(t, raw) != unwanted })
		}
		return out
	}, t, t, t.Elem().Wide()))
}

// sifting returns the function that keeps the distinct elements of one array which are in another array, or else those
// which are not.
func sifting(keepShared bool) func(types.Type) Overload {
	return func(t types.Type) Overload {
		array := param[string](t)
		return safe(binary(array, array, array, func(a, b string) (string, error) {
			inB, seen := map[string]bool{}, map[string]bool{}
			for r := block.Read(b); r.More(); {
				inB[elementKey(t, r.Raw(t.Elem().Kind))] = true
			}
			return keepParts(a, t, func(_ int, raw string) bool {
				key := elementKey(t, raw)
				keep := inB[key] == keepShared && !seen[key]
				seen[key] = true
				return keep
			}), nil
		}))
	}
}

func entriesOf(t types.Type) Overload {
	return total(param[string](t), param[string](types.ArrayOf(types.RowOf(t.Unnested()))), func(value string) string {
		var entries block.Builder
		for r := block.Read(value); r.More(); {
			entries.Blob(r.Raw(t.Key().Kind) + r.Raw(t.Elem().Kind))
		}
		return entries.Take()
	})
}

// mapOf returns the map of some encoded keys and values in turn.
func mapOf(t types.Type, parts string) (string, error) {
	var b block.Builder
	b.Begin()
	b.Raw(parts)
	err := b.End(t)
	return b.Take(), err
}

func zipping(spelled []types.Type, _ int) *Overload {
	t := spelled[0]
	if t.Kind != types.Map {
		return nil
	}
	keysType, valuesType := param[string](types.ArrayOf(t.Key())), param[string](types.ArrayOf(t.Elem()))
	return afterSpellings(1, binary(keysType, valuesType, param[string](t), func(keys, values string) (string, error) {
		var parts strings.Builder
		k, v := block.Read(keys), block.Read(values)
		for k.More() && v.More() {
			parts.WriteString(k.Raw(t.Key().Kind) + v.Raw(t.Elem().Kind))
		}
		if k.More() || v.More() {
			return "", errors.New("map_from_arrays() needs as many keys as values")
		}
		return mapOf(t, parts.String())
	}))
}

func sortingBy(t types.Type) *Overload {
	if !hasOrderedParts(t) {
		return nil
	}
	array := param[string](t)
	return new(safe(ternary(array, tBool, tBool, array, func(value string, ascending, nullsFirst int64) (string, error) {
		var elements []string
		var nulls block.Builder
		for r := block.Read(value); r.More(); {
			if r.Null() {
				nulls.Null()
			} else {
				elements = append(elements, r.Raw(t.Elem().Kind))
			}
		}
		slices.Sort(elements)
		if ascending == 0 {
			slices.Reverse(elements)
		}
		if nullsFirst == 0 {
			return strings.Join(elements, "") + nulls.Take(), nil
		}
		return nulls.Take() + strings.Join(elements, ""), nil
	})))
}

func joinOr(array, separator, forNull string) (string, error) {
	var parts []string
	for r := block.Read(array); r.More(); {
		if r.Null() {
			parts = append(parts, forNull)
		} else {
			parts = append(parts, r.Text())
		}
	}
	return strings.Join(parts, separator), nil
}

func flattening(t types.Type) *Overload {
	if t.Kind != types.Array || t.Elem().Kind != types.Array {
		return nil
	}
	return new(total(param[string](t), param[string](t.Elem()), func(arrays string) string {
		var elements strings.Builder
		for r := block.Read(arrays); r.More(); {
			if !r.Null() {
				elements.WriteString(r.Blob())
			}
		}
		return elements.String()
	}))
}

func counting(t types.Type) *Overload {
	if t.Kind != types.Array {
		return nil
	}
	result := types.MapOf(t.Elem(), tInt.typ())
	if result.Check() != nil {
		return nil
	}
	return new(nullAsZero(total(param[string](t), param[string](result), func(array string) string {
		counts := map[string]int64{}
		for r := block.Read(array); r.More(); {
			if !r.Null() {
				counts[r.Raw(t.Elem().Kind)]++
			}
		}
		var b block.Builder
		for _, key := range slices.Sorted(maps.Keys(counts)) {
			b.Raw(key)
			b.Int(counts[key])
		}
		return b.Take()
	})))
}
