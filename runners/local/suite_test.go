package local_test

import (
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/test/integration/primitives"
)

func runByName(t *testing.T, p *beam.Pipeline) {
	t.Helper()
	_, err := beam.Run(t.Context(), "local", p)
	if err != nil {
		t.Fatal(err)
	}
}

// beamSuite has the pipelines of Beam's own tests of its primitives. Each checks its own results.
var beamSuite = map[string]func(beam.Scope){
	"BagStateBlindWriteParDo":                 primitives.BagStateBlindWriteParDo,
	"BagStateParDo":                           primitives.BagStateParDo,
	"BagStateParDoClear":                      primitives.BagStateParDoClear,
	"Checkpoints":                             primitives.Checkpoints,
	"CoGBK":                                   primitives.CoGBK,
	"CombiningStateParDo":                     primitives.CombiningStateParDo,
	"Flatten":                                 primitives.Flatten,
	"FlattenDup":                              primitives.FlattenDup,
	"GBKShortRead":                            primitives.GBKShortRead,
	"MapStateParDo":                           primitives.MapStateParDo,
	"MapStateParDoClear":                      primitives.MapStateParDoClear,
	"OrderedListStateParDo":                   primitives.OrderedListStateParDo,
	"Panes":                                   primitives.Panes,
	"Reshuffle":                               primitives.Reshuffle,
	"ReshuffleKV":                             primitives.ReshuffleKV,
	"SetStateParDo":                           primitives.SetStateParDo,
	"SetStateParDoClear":                      primitives.SetStateParDoClear,
	"TestStreamBoolSequence":                  primitives.TestStreamBoolSequence,
	"TestStreamByteSliceSequence":             primitives.TestStreamByteSliceSequence,
	"TestStreamFloat64Sequence":               primitives.TestStreamFloat64Sequence,
	"TestStreamInt16Sequence":                 primitives.TestStreamInt16Sequence,
	"TestStreamInt64Sequence":                 primitives.TestStreamInt64Sequence,
	"TestStreamSimple":                        primitives.TestStreamSimple,
	"TestStreamSimple_InfinityDefault":        primitives.TestStreamSimple_InfinityDefault,
	"TestStreamStrings":                       primitives.TestStreamStrings,
	"TestStreamTimersEventTime":               primitives.TestStreamTimersEventTime,
	"TestStreamToGBK":                         primitives.TestStreamToGBK,
	"TestStreamTwoBoolSequences":              primitives.TestStreamTwoBoolSequences,
	"TestStreamTwoFloat64Sequences":           primitives.TestStreamTwoFloat64Sequences,
	"TestStreamTwoInt64Sequences":             primitives.TestStreamTwoInt64Sequences,
	"TestStreamTwoUserTypeSequences":          primitives.TestStreamTwoUserTypeSequences,
	"TimersEventTimeBounded":                  primitives.TimersEventTimeBounded,
	"TimersEventTimeUnbounded":                primitives.TimersEventTimeUnbounded,
	"TimersEventTime_WithNoOutputTimestamp":   primitives.TimersEventTime_WithNoOutputTimestamp,
	"TimersEventTime_WithOutputTimestamp":     primitives.TimersEventTime_WithOutputTimestamp,
	"TimersProcessingTimeTestStream_Infinity": primitives.TimersProcessingTimeTestStream_Infinity,
	"TimersProcessingTime_Bounded":            primitives.TimersProcessingTime_Bounded,
	"TimersProcessingTime_Unbounded":          primitives.TimersProcessingTime_Unbounded,
	"TriggerAfterAll":                         primitives.TriggerAfterAll,
	"TriggerAfterAny":                         primitives.TriggerAfterAny,
	"TriggerAfterEach":                        primitives.TriggerAfterEach,
	"TriggerAfterEndOfWindow":                 primitives.TriggerAfterEndOfWindow,
	"TriggerAfterProcessingTime":              primitives.TriggerAfterProcessingTime,
	"TriggerAfterProcessingTimeNotTriggered":  primitives.TriggerAfterProcessingTimeNotTriggered,
	"TriggerAfterSynchronizedProcessingTime":  primitives.TriggerAfterSynchronizedProcessingTime,
	"TriggerAlways":                           primitives.TriggerAlways,
	"TriggerDefault":                          primitives.TriggerDefault,
	"TriggerElementCount":                     primitives.TriggerElementCount,
	"TriggerNever":                            primitives.TriggerNever,
	"TriggerOrFinally":                        primitives.TriggerOrFinally,
	"TriggerRepeat":                           primitives.TriggerRepeat,
	"ValidateWindowedSideInputs":              primitives.ValidateWindowedSideInputs,
	"ValueStateParDo":                         primitives.ValueStateParDo,
	"ValueStateParDoClear":                    primitives.ValueStateParDoClear,
	"ValueStateParDoWindowed":                 primitives.ValueStateParDoWindowed,
	"WaitBoundedFixedWindows":                 primitives.WaitBoundedFixedWindows,
	"WaitBoundedGlobalWindow":                 primitives.WaitBoundedGlobalWindow,
	"WaitStreamDifferentFixedWindows":         primitives.WaitStreamDifferentFixedWindows,
	"WaitStreamSameFixedWindows":              primitives.WaitStreamSameFixedWindows,
	"WaitStreamSlidingSignal":                 primitives.WaitStreamSlidingSignal,
	"WaitStreamSomeSignalWindowsEmpty":        primitives.WaitStreamSomeSignalWindowsEmpty,
	"WindowSums_GBK":                          primitives.WindowSums_GBK,
	"WindowSums_Lifted":                       primitives.WindowSums_Lifted,
}

func TestBeamSuite(t *testing.T) {
	t.Parallel()
	// Several of the pipelines spend seconds waiting for the clock, so all run at once, whatever the number of cores.
	var all sync.WaitGroup
	run := func(name string, p *beam.Pipeline) {
		all.Go(func() { t.Run(name, func(t *testing.T) { runByName(t, p) }) })
	}
	for name, add := range beamSuite {
		run(name, build(add))
	}
	run("ParDoMultiOutput", primitives.ParDoMultiOutput())
	run("ParDoSideInput", primitives.ParDoSideInput())
	run("ParDoKVSideInput", primitives.ParDoKVSideInput())
	run("ParDoMultiMapSideInput", primitives.ParDoMultiMapSideInput())
	all.Wait()
}

// These pipelines share a variable, or define flags, and so run alone.
func TestBeamSuiteWithGlobals(t *testing.T) {
	for name, add := range map[string]func(beam.Scope){
		"WaitStreamSequencing":                            primitives.WaitStreamSequencing,
		"WaitStreamSequencingAllowedLateness":             primitives.WaitStreamSequencingAllowedLateness,
		"WaitStreamSequencingMultipleSignals":             primitives.WaitStreamSequencingMultipleSignals,
		"WaitStreamSequencingMultipleSignalsLenientFirst": primitives.WaitStreamSequencingMultipleSignalsLenientFirst,
	} {
		t.Run(name, func(t *testing.T) { runByName(t, build(add)) })
	}
	t.Run("ParDoPipelineOptions", func(t *testing.T) { runByName(t, pipelineOptions()) })
}

var pipelineOptions = sync.OnceValue(primitives.ParDoPipelineOptions) // a flag can be defined only once

func TestBeamSuiteFinalization(t *testing.T) {
	const start, process, finish = primitives.BundleFinalizerStart, primitives.BundleFinalizerProcess, primitives.BundleFinalizerFinish
	for _, test := range []struct {
		add  func(beam.Scope)
		want int32
	}{
		{primitives.ParDoProcessElementBundleFinalizer, process},
		{primitives.ParDoBundleFinalizerAfterFusedParDo, process},
		{primitives.ParDoFinishBundleFinalizer, finish},
		{primitives.ParDoFinalizerInAll, start + process + finish},
	} {
		primitives.CountInvokeBundleFinalizer.Store(0)
		runByName(t, build(test.add))
		got := primitives.CountInvokeBundleFinalizer.Load()
		if got != test.want {
			t.Errorf("the callbacks add up to %d, want %d", got, test.want)
		}
	}
}
