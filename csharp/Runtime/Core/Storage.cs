using System;
using System.Text;
using System.Threading;
using Tickwright.Gateway;
using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>
    /// JSON documents by key. The server says which keys a player may read and write. Values are JSON text,
    /// so that you can use your engine's own serializer.
    /// </summary>
    public sealed class Storage
    {
        /// <summary>The owner of the documents that belong to no account.</summary>
        public const string Global = "global";

        private const int MaxKeyLength = 128;

        private readonly Requests _requests;
        private readonly Func<uint> _maxDocumentBytes;

        internal Storage(Requests requests, Func<uint> maxDocumentBytes)
        {
            _requests = requests;
            _maxDocumentBytes = maxDocumentBytes;
        }

        /// <summary>
        /// Your document, or that of an owner, who is a user's id or <see cref="Global"/>. It is null if there
        /// is none.
        /// </summary>
        public async Operation<Document?> Get(string key, string owner = "", CancellationToken cancellation = default)
        {
            var request = new GetDocument { Key = Checked(key), Owner = owner };
            DocumentList reply = await _requests.Ask<DocumentList>(request, cancellation);
            return reply.Documents.Count > 0 ? reply.Documents[0] : null;
        }

        /// <summary>Stores JSON text, and gives the document with its new version.</summary>
        /// <param name="key">The document's key.</param>
        /// <param name="json">Its new value.</param>
        /// <param name="version">If given, the document must be at this version, or not exist if it is 0.</param>
        /// <param name="cancellation">Stops waiting. The write may still be made.</param>
        /// <exception cref="TickwrightException">
        /// Conflict if it is at another version, TooLarge, or QuotaExceeded.
        /// </exception>
        public async Operation<Document> Put(
            string key, string json, ulong? version = null, CancellationToken cancellation = default)
        {
            var request = new PutDocument
            {
                Key = Checked(key),
                Value = json ?? throw new ArgumentNullException(nameof(json)),
                Version = version ?? 0,
                CreateOnly = version == 0,
            };
            DocumentList reply = await _requests.Ask<DocumentList>(request, () => FindSizeFault(json), cancellation);
            if (reply.Documents.Count == 0)
            {
                throw new ProtocolException("PutDocument was answered with no document");
            }
            reply.Documents[0].Value = json;
            return reply.Documents[0];
        }

        /// <summary>
        /// Deletes your document, if there is one. A version is a condition, as in <see cref="Put"/>.
        /// </summary>
        public async Operation Delete(string key, ulong? version = null, CancellationToken cancellation = default)
        {
            var request = new DeleteDocument { Key = Checked(key), Version = version ?? 0, CreateOnly = version == 0 };
            await _requests.Ask(request, cancellation);
        }

        /// <summary>
        /// Up to 100 of the documents that you may read. To go on, pass the page's <c>Next</c> as <c>after</c>.
        /// </summary>
        public Operation<DocumentList> List(
            string prefix = "",
            string owner = "",
            string after = "",
            int limit = 0,
            CancellationToken cancellation = default)
        {
            var request = new ListDocuments { Prefix = prefix, Owner = owner, After = after, Limit = (uint)limit };
            return _requests.Ask<DocumentList>(request, cancellation);
        }

        /// <summary>The server checks the rest, but a key of any length must not reach it.</summary>
        private static string Checked(string key) => key?.Length <= MaxKeyLength
            ? key
            : throw new TickwrightException(
                ErrorCode.InvalidArgument, $"key: it should be text of at most {MaxKeyLength} characters");

        /// <summary>A frame that is far too large would close the connection.</summary>
        private TickwrightException? FindSizeFault(string json)
        {
            uint limit = _maxDocumentBytes();
            if (limit == 0)
            {
                return new TickwrightException(ErrorCode.OutOfTurn, "this server has no storage");
            }
            if (Encoding.UTF8.GetByteCount(json) <= limit)
            {
                return null;
            }
            return new TickwrightException(ErrorCode.TooLarge, $"json: it is over {limit} bytes");
        }
    }
}
