// Loaded into a service before its own code, so that the claims of a killed process have run out with no waiting.
const [RealDate, ahead] = [Date, Number(process.env.TEST_CLOCK_AHEAD_MS)];
const now = () => RealDate.now() + ahead;

globalThis.Date = new Proxy(RealDate, {
  construct: (_, args, target) => Reflect.construct(RealDate, args.length > 0 ? args : [now()], target),
  get: (_, name) => (name === 'now' ? now : RealDate[name]),
});
