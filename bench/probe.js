// Loaded into each measured process, to say how much memory and processor time it has used, and its own figures.
process.on('message', () => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  process.send({
    ...globalThis.figures,
    pid: process.pid,
    peakBytes: maxRSS * 1024,
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
  });
});
process.on('disconnect', () => process.exit());
