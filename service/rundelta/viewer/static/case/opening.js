// A case of a snapshot, in the shape that /case gives. The snapshot has its alignments, which point into its items.

/** `asked` has a trial for each run, from 0, or null. The snapshot aligns only some pairs of trials. */
export function openedFromSnapshot(pair, asked) {
  const trials = [pair.items.baseline, pair.items.candidate];
  const { shown, answers = [], transcripts = [] } = pair.guide ?? {};
  const usual = trials.map((items, side) => (shown ? [shown.baseline, shown.candidate][side].trial : items.length ? 0 : null));
  const chosen = trials.map((items, side) => (items[asked[side]] ? asked[side] : usual[side]));
  const [before, after] = chosen.map((trial, side) => trials[side][trial] ?? {});
  const packed = transcripts.find((each) => each.trials.every((trial, side) => trial === chosen[side]));
  const places = [0, 0];
  const step = (item, side, stride) => (stride === null ? null : { text: null, tool: null, ...item[packed.fields[side]][(places[side] += stride)] });
  const aligned = ([old, now, match, differing]) => ({ match, differing, baseline: step(before, 0, old), candidate: step(after, 1, now) });
  const answer = (fields) => {
    const { expected_field: expected, output_field: output } = fields;
    return { ...fields, expected: after[expected] ?? before[expected], baseline: before[output], candidate: after[output] };
  };
  return {
    ...pair,
    shown: { baseline: { outcomes: [], ...shown?.baseline, trial: chosen[0] }, candidate: { outcomes: [], ...shown?.candidate, trial: chosen[1] } },
    transcript: packed ? { ...packed, steps: packed.rows.map(aligned) } : null,
    answers: answers.map(answer),
    // Beside these, any trial of the other run has its alignment.
    anchors: transcripts.length ? usual : null,
  };
}
