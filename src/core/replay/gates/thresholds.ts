/** The standard gates, as data. */
export const STANDARD = {
  g2: {
    legal_requests_min: 20,
    general_requests_min: 10,
    acap_requests: 4,
    legal_gain_min: 0.15,
    legal_ci_low_above: 0,
    general_gain_min: -0.03,
    request_gain_min: -0.2,
  },
  packaging: {
    gain_retained_min: 0.75,
    state_defects_max: 0,
    unexplained_max: 0,
    layer_error_bands_below: 3,
    samples_min: 50,
  },
};

export type Thresholds = typeof STANDARD;
export type G2Thresholds = Thresholds["g2"];
export type PackagingThresholds = Thresholds["packaging"];

export function isStandard<Gate extends keyof Thresholds>(gate: Gate, thresholds: Thresholds[Gate]): boolean {
  const own = new Map<string, number>(Object.entries(thresholds));
  return Object.entries(STANDARD[gate]).every(([name, value]) => own.get(name) === value);
}
