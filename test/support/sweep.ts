/** With ROLLSCOPE_SWEEP=1 the fault tests try every case, which takes minutes. Otherwise they try a few. */
export const IS_FULL_SWEEP = Boolean(process.env.ROLLSCOPE_SWEEP);
