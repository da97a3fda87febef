// What the page says of the server: that it is busy, or gone.
import { cancelCalls, isServerLost, slowCalls } from "../api/client";
import { retry } from "../api/useAsync";
import { useStore } from "../state/store";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";

export function Activity() {
  if (!useStore(slowCalls).length) return null;
  return (
    <div className="activity">
      <progress aria-label="Working" />
      Working…
      <Button data-key="x" onClick={cancelCalls}>
        Cancel
      </Button>
    </div>
  );
}

export function LostServer() {
  if (!useStore(isServerLost)) return null;
  return (
    <div className="bar lost" role="alert">
      <Icon name="alert" />
      <span className="grow">
        <b>The connection to culprit was lost.</b> Check that <code>culprit view</code> is still running, and the SSH
        tunnel if there is one. A new run has a new address.
      </span>
      <Button onClick={retry}>Try again</Button>
    </div>
  );
}
