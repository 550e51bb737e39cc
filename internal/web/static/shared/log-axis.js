const MAX_TICK_COUNT = 6;

/**
 * Returns uPlot's options for a logarithmic y axis, as { scale, axis }. It is an arcsinh, which is linear around 0, so
 * values of any sign fit. Returns undefined if the values span less than a decade, where no tick would fall.
 */
export function buildLogAxis(values) {
  const magnitudes = values.filter(Boolean).map(Math.abs).sort((a, b) => a - b);
  if (!(magnitudes.at(-1) > 10 * magnitudes[0])) return undefined;
  // A few values near 0 must not stretch the axis.
  const minExponent = Math.floor(Math.log10(magnitudes[Math.floor(magnitudes.length / 10)]));

  function listTicks(_chart, _axisIndex, min, max) {
    const exponentCount = Math.ceil(Math.log10(Math.max(-min, max))) - minExponent + 1;
    const factors = exponentCount > 3 ? [1] : [1, 3];
    const powers = Array.from({ length: exponentCount }, (_, index) => 10 ** (minExponent + index))
      .flatMap((power) => factors.map((factor) => factor * power));
    const ticks = [...powers.map((power) => -power).reverse(), 0, ...powers]
      .filter((tick) => min <= tick && tick <= max);
    return ticks.filter((_, index) => index % Math.ceil(ticks.length / MAX_TICK_COUNT) === 0);
  }

  return {
    scale: { distr: 4, asinh: 10 ** minExponent, range: (_, min, max) => [min, max] },
    axis: { splits: listTicks, filter: (_, ticks) => ticks },
  };
}
