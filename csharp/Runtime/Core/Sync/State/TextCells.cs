using System;
using System.Text;

namespace Tickwright.Sync
{
    /// <summary>Text as cells: UTF-8, six bytes to a cell, the first byte lowest, padded with zeros.</summary>
    internal static class TextCells
    {
        public const int MaxBytes = 1024;
        private const int BytesPerCell = 6;
        private const char Replacement = '\uFFFD';

        public static int CellCount(int bytes) => (bytes + BytesPerCell - 1) / BytesPerCell;

        /// <summary>Writes UTF-8 into cells that are all 0.</summary>
        public static void Pack(byte[] utf8, Span<long> cells)
        {
            for (int i = 0; i < utf8.Length; i++)
            {
                cells[i / BytesPerCell] |= (long)utf8[i] << (8 * (i % BytesPerCell));
            }
        }

        /// <summary>Reads the text of a column of <paramref name="size"/> bytes.</summary>
        public static string Unpack(ReadOnlySpan<long> cells, int size)
        {
            Span<byte> bytes = stackalloc byte[MaxBytes];
            int length = 0;
            while (length < size)
            {
                byte next = (byte)(cells[length / BytesPerCell] >> (8 * (length % BytesPerCell)));
                if (next == 0)
                {
                    break;
                }
                bytes[length++] = next;
            }
            return Decode(bytes.Slice(0, length));
        }

        /// <summary>
        /// Decodes UTF-8, with one U+FFFD for each maximal invalid part. Mono's own decoder counts
        /// those parts differently from .NET's and from the server's.
        /// </summary>
        private static string Decode(ReadOnlySpan<byte> bytes)
        {
            var text = new StringBuilder(bytes.Length);
            int at = 0;
            while (at < bytes.Length)
            {
                int lead = bytes[at++];
                if (lead < 0x80)
                {
                    text.Append((char)lead);
                    continue;
                }
                if (lead < 0xC2 || lead > 0xF4)
                {
                    text.Append(Replacement);
                    continue;
                }
                int missing = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
                int point = lead & (0x3F >> missing);

                // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
                int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
                int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
                while (missing > 0 && at < bytes.Length && bytes[at] >= low && bytes[at] <= high)
                {
                    point = (point << 6) | (bytes[at++] & 0x3F);
                    missing--;
                    low = 0x80;
                    high = 0xBF;
                }
                text.Append(char.ConvertFromUtf32(missing == 0 ? point : Replacement));
            }
            return text.ToString();
        }
    }
}
