// An image with one column of pixels for each bucket of a graph. Stretching it over the graph is several times
// quicker than filling thousands of rectangles.

const OPAQUE = 0xff;
const scratch = document.createElement("canvas");

/** From #rrggbb. */
export function pixelOf(colour: string): number {
  const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...channels, OPAQUE).buffer)[0] ?? 0;
}

export class ColumnImage {
  private readonly image: ImageData;
  private readonly pixels: Uint32Array;

  constructor(
    private readonly columns: number,
    private readonly rows: number,
  ) {
    this.image = new ImageData(columns, rows);
    this.pixels = new Uint32Array(this.image.data.buffer);
  }

  /** Fills between two edges of rows, given in either order. */
  fill(column: number, from: number, to: number, pixel: number): void {
    const [top, bottom] = [Math.max(Math.min(from, to), 0), Math.min(Math.max(from, to), this.rows)];
    for (let row = top; row < bottom; row++) this.pixels[row * this.columns + column] = pixel;
  }

  stretchOver(context: CanvasRenderingContext2D, left: number, right: number, height: number): void {
    Object.assign(scratch, { width: this.columns, height: this.rows });
    scratch.getContext("2d")?.putImageData(this.image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(scratch, left, 0, right - left, height);
  }
}
