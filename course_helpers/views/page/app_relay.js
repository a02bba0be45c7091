// Carries messages between an app's frame and apps.py. The app itself never reaches the kernel.

const MAX_ERRORS = 5; // a broken timer would report its error for ever

function relayForApp(model, root) {
  const copy = Math.random(); // an output can be on show twice, so each message names its copy
  const frame = () => root.querySelector("iframe");
  let errors = 0;

  function fromApp({ source, data }) {
    if (!frame() || source !== frame().contentWindow) return;
    if (data?.scriptError) {
      errors += 1;
      if (errors <= MAX_ERRORS) model.send({ event: "script error", error: asJson(data.scriptError) });
    } else if (data?.method === "ui/notifications/size-changed") {
      frame().height = Number(data.params?.height);
    } else if (data?.jsonrpc === "2.0") {
      root.classList.add("sent");
      model.send({ event: "app", copy, message: asJson(data) });
    }
  }

  function toApp(sent) {
    if (sent.copy === copy) frame()?.contentWindow?.postMessage(sent.message, "*");
  }

  addEventListener("message", fromApp);
  model.on("msg:custom", toApp);
  return () => {
    removeEventListener("message", fromApp);
    model.off("msg:custom", toApp);
  };
}

function asJson(value) {
  return JSON.parse(JSON.stringify(value));
}
